--include operation.lua
--include working_memory.lua
--include current.lua
local of_thread = document_at(key.thread_document)
if of_thread[2] ~= '' then
  local thread = fields(key.thread, 'generation', 'resource_generation')
  if is_hidden(thread, fields(key.resource, 'generation')) then of_thread = NO_DOCUMENT end
end
return reply {
  outcome = earlier_outcome,
  settings = call('HGET', key.agents, arg.agent),
  resource = document_at(key.resource_document, true),
  thread = of_thread,
  shown = arg.shown and gather(arg.shown, 'HMGET', key.pins),
}
