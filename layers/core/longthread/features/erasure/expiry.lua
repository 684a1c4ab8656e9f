-- Answer a thread whose time is up, or come back when it will be. Writes do not move the job, so
-- that they cost nothing more.
--include owe.lua
local thread = fields(key.thread, 'generation', 'ttl_ms', 'described_at')
if number(thread.ttl_ms) == 0 then
  settle(job_name('discard'))
  return reply {}
end
-- A clone that is still being made has no time of activity.
local active_at = call('ZSCORE', key.threads, arg.thread)
local expires_at = math.max(tonumber(active_at or now), tonumber(thread.described_at)) + thread.ttl_ms
if expires_at > now then
  owe { [job_name('discard')] = expires_at }
  return reply {}
end
return reply {
  generation = thread.generation, about = call('GET', key.about), written = active_at .. ' ' .. thread.described_at,
}
