-- Replace each entry that is still as it was read.
local values = {}
for n, stored in ipairs(gather(arg.names, 'HMGET', key.checkpoints)) do
  if stored == arg.old[n] then push_pair(values, arg.names[n], arg.new[n]) end
end
each(values, 'HSET', key.checkpoints)
return reply {}
