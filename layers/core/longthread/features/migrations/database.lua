-- Begin the database's migration, note how far its job has come, or end a pass of that job.
-- Answers its state. There is none once all data has today's format.
--include owe.lua
local RETRY_MS = 3600000
local job = job_name('migrate')
if arg.begins and number(call('GET', key.stamp) or 0) < tonumber(arg.begins) then
  call('DEL', key.migration)
  call('HSET', key.migration, 'mixed_until', arg.mixed_until)
  owe { [job] = tonumber(arg.mixed_until) }
  call('SET', key.stamp, arg.begins)
end

local mixed_until = tonumber(call('HGET', key.migration, 'mixed_until') or '')
if mixed_until and arg.done then call('HSET', key.migration, 'done', arg.done) end
if mixed_until and arg.pass_began_at then
  call('HSET', key.migration, 'failed', arg.failed)
  if arg.failed ~= '0' then
    owe { [job] = now + RETRY_MS }
  elseif tonumber(arg.pass_began_at) < mixed_until then
    -- Functions of the release before may have made resources behind it.
    owe { [job] = mixed_until }
  else
    call('DEL', key.migration)
  end
elseif mixed_until and arg.pass_begins then
  call('HDEL', key.migration, 'failed')
end

local state = fields(key.migration, 'mixed_until', 'done', 'failed')
if not state.mixed_until and arg.pass_began_at then settle(job) end
state.resources = 0
for _, list in ipairs(key.counted) do state.resources = state.resources + call('ZCARD', list) end
return reply(state)
