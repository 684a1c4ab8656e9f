-- Have some of a resource's threads, or some of its memories and documents, indexed again.
--include owe.lua
--include dirty.lua
local jobs = {}
for n, thread in ipairs(arg.threads) do
  if call('EXISTS', key.thread_states[n]) == 1 then
    call('HSET', key.thread_states[n], 'indexed', 0, 'indexed_part', '')
    jobs[job_name('index', thread)] = now
  end
end
if #arg.items > 0 and call('EXISTS', key.resource) == 1 then
  mark_dirty(arg.items)
  jobs[job_name('index', '')] = now
end
owe(jobs)
local names = {}
for job in pairs(jobs) do push(names, job) end
each(names, 'SADD', key.awaited)
return reply {}
