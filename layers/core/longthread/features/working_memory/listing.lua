-- Without documents, answer the keys of those that exist. With them, whose each is.
if not key.listed then
  return reply {
    resource = call('SMEMBERS', key.working_memories),
    thread = call('HEXISTS', key.live, call('HGET', key.thread, 'generation') or '') == 1
      and call('SMEMBERS', key.thread_working_memories) or {},
  }
end
local found = {}
for n, document in ipairs(key.listed) do found[n] = gather({ 'agent', 'revision' }, 'HMGET', document) end
return reply { found = found }
