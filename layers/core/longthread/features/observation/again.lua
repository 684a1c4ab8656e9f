-- Start observing a thread again from its first message.
--include operation.lua
--include owe.lua
if earlier_outcome then return reply {} end
local thread = fields(key.thread, 'generation', 'head', 'observed')
if not thread.generation then return reply { missing = 1 } end

-- Past the head, so that no append puts the job off until the thread is idle.
local changes = { observe_until = whole(number(thread.head) + 1) }
changes.again_observed, changes.again_until = 0, thread.observed or 0
changes.again_before = call('HGET', key.resource, 'memories_made') or 0
each(flat(changes), 'HSET', key.thread)

local retried = {}
for _, entry in ipairs(call('ZREVRANGE', key.aside, 0, 9999)) do
  if string.match(entry, '^%S+') == thread.generation then push(retried, entry) end
end
each(retried, 'ZREM', key.aside)
call('DEL', key.carryover)
owe { [job_name('observe')] = now }
record_outcome('')
return reply {}
