-- Store a revision of the profile, and settle the resource's job unless more is due.
--include operation.lua
--include memory_transaction.lua
--include owe.lua
if earlier_outcome then return reply { goes_on = earlier_outcome == 'goes_on' and 1 } end
local resource = fields(key.resource, 'generation', 'reflect_now', 'memories_made')
if resource.generation ~= arg.generation then return reply { stale = 1 } end
if memories_moved() then return reply { moved = 1 } end

arg.memories_reflect_tokens = 0
apply_transaction()
each(arg.considered, 'ZREM', key.unprofiled)
-- A memory on which the model keeps failing goes to the back, and holds up no other.
if arg.postponed then call('ZADD', key.unprofiled, 'XX', whole(number(resource.memories_made) + 1), arg.postponed) end

local job = job_name('reflect')
local goes_on = not arg.postponed and call('ZCARD', key.unprofiled) > 0
if not goes_on and not resource.reflect_now then
  local has_news = number(resource.memories_made) > tonumber(arg.made_before)
  if has_news then owe { [job] = now + arg.idle_ms } else settle(job) end
end
record_outcome(goes_on and 'goes_on' or '')
return reply { goes_on = goes_on and 1 }
