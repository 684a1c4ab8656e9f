-- Change the index's state, unless it has changed since it was read.
--include writes.lua
--include owe.lua
for n, value in ipairs(gather(arg.names, 'HMGET', key.index)) do
  if value ~= arg.old[n] then return reply { moved = 1 } end
end
if arg.is_walking == '1' then owe_by(job_name('rebuild'), now) end
apply_writes()
if arg.is_walking == '0' then settle(job_name('rebuild')) end
return reply {}
