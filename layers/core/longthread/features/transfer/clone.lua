-- Answer the state of a clone that is being made, or bring it into view.
--include creation.lua
--include upkeep.lua
--include current.lua
--include owe.lua
local thread = fields(key.thread, 'generation', 'resource_generation', 'agent', 'head', 'observed',
  'unobserved', 'observe_until', 'cloning', 'hidden')
if thread.resource_generation ~= CLONING or call('HEXISTS', key.live, thread.generation) == 0 then
  settle(job_name('clone'))
  return reply {}
end

if arg.unveil == thread.generation then
  thread = { generation = thread.generation, agent = thread.agent, head = thread.head, updated_at = arg.now,
    observed = thread.observed, unobserved = thread.unobserved, hidden = thread.hidden,
    resource_generation = call('HGET', key.resource, 'generation') }
  create_missing(thread, {})
  owe_upkeep(thread, tonumber(call('ZRANGE', key.dates, 0, 0, 'WITHSCORES')[2]) or math.huge)
  each(flat(thread), 'HSET', key.thread)
  call('HDEL', key.thread, 'cloning')
  settle(job_name('clone'))
  return reply {}
end
return reply(thread, {
  about = call('GET', key.about), title = call('GET', key.title), resource_id = call('HGET', key.resource, 'id'),
})
