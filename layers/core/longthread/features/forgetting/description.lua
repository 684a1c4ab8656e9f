-- Answer what describes a thread or, if that is still `old`, change it.
--include current.lua
--include writes.lua
local thread = fields(key.thread, 'generation', 'resource_generation', 'task', 'pinned_task')
if thread.resource_generation == CLONING then return reply { cloning = 1 } end
if not thread.generation or is_hidden(thread, fields(key.resource, 'generation')) then return reply {} end

local values, extractions = get_many { key.about, key.title }, call('HVALS', key.extracted)
table.sort(extractions)
push(values, thread.task or '', thread.pinned_task or '', unpack(extractions))
if table.concat(values, '\n') ~= arg.old then
  return reply { values = values, working_memories = call('SMEMBERS', key.thread_working_memories) }
end

apply_writes()
-- The background model may be at work on the old task or values, and would write them back.
call('HINCRBY', key.thread, 'withdrawals', 1)
return reply { committed = 1 }
