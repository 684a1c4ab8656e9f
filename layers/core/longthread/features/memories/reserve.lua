-- Reserve the resource's memories for one writer, unless an earlier one has, and read their version.
-- With no `arg.lasts_ms`, give the reservation back.
local holder = call('GET', key.reserved)
if not arg.lasts_ms then
  if holder == arg.writer then call('DEL', key.reserved) end
  return reply {}
end
if not holder or arg.writer <= holder then call('SET', key.reserved, arg.writer, 'PX', arg.lasts_ms) end
return reply { version = call('HMGET', key.resource, 'generation', 'hidings', 'memories_version',
  'memories_made', 'memories_numbered') }
