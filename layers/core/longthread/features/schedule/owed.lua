-- Apply some writes, if they hold, and with them owe some of a resource's jobs now and settle others.
--include writes.lua
--include owe.lua
if not writes_hold() then return reply {} end
apply_writes()
local times = {}
for _, job in ipairs(arg.owed) do times[job] = now end
owe(times)
for _, job in ipairs(arg.settled) do settle(job) end
return reply {}
