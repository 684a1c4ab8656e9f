-- Of a sample of the jobs that a rebuild awaits, strike off those that are no longer owed.
local by_shard, done = {}, {}
local sample = call('SRANDMEMBER', key.awaited, arg.count)
for _, job in ipairs(sample) do
  local due = key.due[1 + tonumber((string.match(job, '^%a+:%x+:(%x)')), 16)]
  by_shard[due] = by_shard[due] or {}
  push(by_shard[due], job)
end
for due, jobs in pairs(by_shard) do
  for n, due_at in ipairs(gather(jobs, 'ZMSCORE', due)) do
    if due_at == '' then push(done, jobs[n]) end
  end
end
each(done, 'SREM', key.awaited)
return reply { struck = #done, left = call('SCARD', key.awaited) }
