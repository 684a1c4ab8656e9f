-- All of a thread but its messages, memories and working memory.
--include operation.lua
--include current.lua
local resource = fields(key.resource, 'generation', 'id', 'memories_made')
local thread = fields(key.thread, 'generation', 'resource_generation', 'head', 'observed', 'task', 'titled')
if not thread.generation or is_hidden(thread, resource) then return reply { repeated = earlier_outcome } end
return reply(thread, {
  repeated = earlier_outcome, resource_id = resource.id, memories_made = resource.memories_made,
  about = call('GET', key.about), title = call('GET', key.title), active_at = call('ZSCORE', key.threads, arg.thread),
  extractions = call('HVALS', key.extracted), working_memories = call('SMEMBERS', key.thread_working_memories),
  has_checkpoints = call('EXISTS', key.checkpoints) == 1 and 1,
})
