-- The refs of a run of messages, with what a reader needs to know of the address.
--include current.lua
local resource = fields(key.resource, 'generation', 'agent:' .. arg.agent)
local thread = fields(key.thread, 'generation', 'resource_generation', 'changing')
local refs
if arg.newest_first == '1' then
  refs = call('ZREVRANGEBYSCORE', key.log, arg.high, arg.low, 'WITHSCORES', 'LIMIT', 0, arg.count)
else
  refs = call('ZRANGEBYSCORE', key.log, arg.low, arg.high, 'WITHSCORES', 'LIMIT', 0, arg.count)
end
if is_hidden(thread, resource) then refs, thread = {}, {} end
return reply {
  refs = refs,
  resource = resource.generation,
  thread = thread.generation,
  agent = resource['agent:' .. arg.agent] or call('HEXISTS', key.agents, arg.agent) == 1 and 1,
}
