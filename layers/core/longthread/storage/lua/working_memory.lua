local NO_DOCUMENT = { '', '', '' }

local function document_at(hash)
  local stored = call('HMGET', hash, 'value', 'revision', 'removals')
  return { stored[1] or '', stored[2] or '', stored[3] or '' }
end

-- List a new document with its thread or resource, from which it is read and erased.
local function register_document(is_of_thread)
  call('SADD', is_of_thread and key.thread_working_memories or key.working_memories, key.document)
  call('HDEL', is_of_thread and key.thread or key.resource, 'no_documents')
end

