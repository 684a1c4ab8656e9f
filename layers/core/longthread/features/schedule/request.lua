--include operation.lua
--include owe.lua
if earlier_outcome then return reply {} end

local subject = fields(arg.thread == '' and key.resource or key.thread, 'generation', 'head', 'again_until')
if not subject.generation then return reply { missing = 1 } end

if arg.kind == 'observe' and not subject.again_until then
  call('HSET', key.thread, 'observe_until', subject.head or 0)
end
if arg.kind == 'reflect' and arg.thread == '' then
  call('HSET', key.resource, 'reflect_now', 1)
  -- With nothing new, go over what stands ready for prompts.
  if call('ZCARD', key.fresh) == 0 then call('HSET', key.resource, 'reflect_on_all', 1) end
end
local carryover = string.match(get_many({ key.carryover })[1], ' .*')
if carryover then call('SET', key.carryover, '0' .. carryover, 'KEEPTTL') end
owe { [job_name(arg.kind)] = now }
record_outcome('')
return reply {}
