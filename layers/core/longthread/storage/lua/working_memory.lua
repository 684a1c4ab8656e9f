local NO_DOCUMENT = { '', '', '' }

-- Only a writer needs the origins of its parts.
local function document_at(hash, with_origins)
  return gather({ 'value', 'revision', 'removals', with_origins and 'origins' or nil }, 'HMGET', hash)
end

-- List a new document with its thread or resource, from which it is read and erased.
local function register_document(is_of_thread)
  call('SADD', is_of_thread and key.thread_working_memories or key.working_memories, key.document)
  call('HDEL', is_of_thread and key.thread or key.resource, 'no_documents')
end

