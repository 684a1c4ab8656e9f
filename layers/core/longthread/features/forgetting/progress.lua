-- Answer a forgetting or, given its `report`, note how far it has come and when it goes on.
--include owe.lua
local job = job_name('forget')
local target, report = call('HGET', key.forgetting, arg.id), call('HGET', key.forgotten, arg.id)
local is_filed = not target and call('HEXISTS', key.filed, arg.id) == 1
if is_filed and report and not arg.report then target = call('HGET', key.filed, arg.id) end
if not ((target or is_filed) and report) then
  -- It has been undone, its resource has been erased, or it ended long ago.
  settle(job)
  return reply {}
end
if not arg.report then return reply { target = target, report = report } end

call('HSET', key.forgotten, arg.id, arg.report)
if arg.is_done == '1' and arg.is_undoing == '1' then
  call('HDEL', key.forgetting, arg.id)
elseif arg.target then
  call('HSET', key.forgetting, arg.id, arg.target)
end
if arg.is_done == '1' then settle(job) else owe { [job] = now + arg.wait_ms } end
return reply {}
