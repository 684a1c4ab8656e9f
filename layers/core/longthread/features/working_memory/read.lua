--include operation.lua
--include working_memory.lua
--include current.lua
--include unrecorded.lua
local of_thread = document_at(key.thread_document)
if of_thread[2] ~= '' then
  local thread = fields(key.thread, 'generation', 'resource_generation')
  if is_hidden(thread, fields(key.resource, 'generation')) then of_thread = NO_DOCUMENT end
end
-- Or the retry of a stopped change would be checked against that change's own result.
local outcome = earlier_outcome
for _, document in ipairs(key.operation and { key.resource_document, key.thread_document } or {}) do
  outcome = outcome or select(2, unrecorded_in(document))
end
return reply {
  outcome = outcome,
  settings = call('HGET', key.agents, arg.agent),
  resource = document_at(key.resource_document, true),
  thread = of_thread,
  shown = arg.shown and gather(arg.shown, 'HMGET', key.pins),
}
