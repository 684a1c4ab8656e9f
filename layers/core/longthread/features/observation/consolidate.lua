-- Store a reflection across the resource. Unless more is due, the profile comes next.
--include operation.lua
--include memory_transaction.lua
--include owe.lua
if earlier_outcome then return reply { profiles = earlier_outcome == 'profiles' and 1 } end
local resource = fields(key.resource, 'generation', 'reflect_now', 'memories_made')
if resource.generation ~= arg.generation then return reply { stale = 1 } end
if memories_moved() then return reply { moved = 1 } end

arg.memories_reflect_tokens = 0
apply_transaction()
each(arg.considered, 'ZREM', key.fresh)
if arg.plans_checked then call('HSET', key.resource, 'plans_checked', arg.plans_checked) end
call('HDEL', key.resource, 'reflect_on_all')

local job, profiles = job_name('reflect'), false
local is_through = call('ZCARD', key.fresh) == 0
if is_through then
  call('HSET', key.resource, 'fresh_tokens', 0)
  call('HDEL', key.resource, 'reflect_now')
end
-- An idle period has one call for each audience. Only what arrived during the call earns another.
if is_through or (not resource.reflect_now and arg.goes_on ~= '1') then
  if not is_through and number(resource.memories_made) > tonumber(arg.made_before) then
    owe { [job] = now + arg.idle_ms }
  elseif call('ZCARD', key.unprofiled) > 0 then
    profiles = true
  else
    settle(job)
  end
end
record_outcome(profiles and 'profiles' or '')
return reply { profiles = profiles and 1 }
