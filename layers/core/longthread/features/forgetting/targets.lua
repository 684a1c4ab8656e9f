-- What the forgettings after an id look for, oldest first, as far as one reply holds.
local REPLY_BYTES, AT_ONCE = 1000000, 10
local ids, targets, bytes = {}, {}, 0
for _, id in ipairs(call('HKEYS', key.forgetting)) do
  if id > arg.after then push(ids, id) end
end
table.sort(ids)
while #targets < #ids and bytes < REPLY_BYTES do
  local last = math.min(#targets + AT_ONCE, #ids)
  for _, target in ipairs(call('HMGET', key.forgetting, unpack(ids, #targets + 1, last))) do
    push(targets, target)
    bytes = bytes + #target
  end
end
return reply { targets = targets, stopped_at = #targets < #ids and ids[#targets] }
