-- Answer a thread's description, after replacing it with `arg.about` if it is still `arg.old`.
--include operation.lua
--include description.lua
--include owe.lua
local active_at = call('ZSCORE', key.threads, arg.thread)
if not active_at or call('EXISTS', key.thread) == 0 then return reply {} end
local about, title, opening = unpack(call('MGET', key.about, key.title, key.opening))
local done = earlier_outcome
if not done and about == arg.old then
  about, done = arg.about, true
  call('SET', key.about, about)
  follow_description(function()
    owe { [job_name('hide')] = now }
    call('HINCRBY', key.thread, 'hiding', 1)
  end)
  if key.operation then record_outcome('') end
end
local thread = fields(key.thread, 'task', 'hiding')
return reply(thread, { about = about, title = title, opening = opening, active_at = active_at, done = done and 1 })
