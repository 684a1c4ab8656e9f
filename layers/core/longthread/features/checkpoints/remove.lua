-- Remove entries, unless one has been stored since they were chosen: it may use them.
--include checkpoints.lua
if call('ZCOUNT', key.checkpoint_order, '(' .. arg.newest, '+inf') > 0 then return reply { moved = 1 } end
local bytes, fields_gone = number(fields(key.checkpoints, 'bytes').bytes), {}
for n, size in ipairs(sizes_of(arg.names)) do
  bytes = bytes - size
  push_pair(fields_gone, arg.names[n], '#' .. arg.names[n])
end

each(arg.listings, 'ZREM', key.checkpoint_index)
each(fields_gone, 'HDEL', key.checkpoints)
each(arg.names, 'ZREM', key.checkpoint_order)
if call('EXISTS', key.checkpoint_order) == 0 then
  call('DEL', key.checkpoints)
else
  call('HSET', key.checkpoints, 'bytes', whole(bytes))
end
return reply {}
