local NO_DOCUMENT = { '', '', '' }

local function document_at(hash) return gather({ 'value', 'revision', 'removals' }, 'HMGET', hash) end

-- For a writer: the document with the origins of its parts, its `unrecorded`, and any outcome there under
-- `signature`. A change stands in `unrecorded` until its operation is recorded, so a stopped one is known.
local function document_to_change(hash, signature)
  local document = gather({ 'value', 'revision', 'removals', 'origins', 'unrecorded' }, 'HMGET', hash)
  local unrecorded = table.remove(document)
  local signed_until = signature and select(2, string.find(unrecorded, signature, 1, true))
  return document, unrecorded, signed_until and string.match(unrecorded, '^[^;]*', signed_until + 1)
end

-- List a new document with its thread or resource, from which it is read and erased.
local function register_document(is_of_thread)
  call('SADD', is_of_thread and key.thread_working_memories or key.working_memories, key.document)
  call('HDEL', is_of_thread and key.thread or key.resource, 'no_documents')
end

