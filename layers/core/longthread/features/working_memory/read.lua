--include operation.lua
--include working_memory.lua
--include current.lua
-- The retry of a stopped change must not be checked against that change's own result.
local signature = key.operation and key.operation .. ' ' .. arg.fingerprint .. '='
local of_resource, _, stopped_in_resource = document_to_change(key.resource_document, signature)
local of_thread, _, stopped_in_thread = document_to_change(key.thread_document, signature)
if of_thread[2] ~= '' then
  local thread = fields(key.thread, 'generation', 'resource_generation')
  if is_hidden(thread, fields(key.resource, 'generation')) then of_thread = NO_DOCUMENT end
end
return reply {
  outcome = earlier_outcome or stopped_in_resource or stopped_in_thread,
  settings = call('HGET', key.agents, arg.agent),
  resource = of_resource,
  thread = of_thread,
  shown = arg.shown and gather(arg.shown, 'HMGET', key.pins),
}
