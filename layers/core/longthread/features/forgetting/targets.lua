-- The targets after an id, oldest first, as far as one reply holds. With `clues`, those that have one.
local REPLY_BYTES, AT_ONCE = 1000000, 10
local named, ids, targets, bytes, done, salts = {}, {}, {}, 0, 0, nil
if arg.clues then
  for _, list in ipairs(gather(arg.clues, 'HMGET', key.clues)) do
    for id in string.gmatch(list, '%S+') do named[id] = true end
  end
else
  named = set_of(call('HKEYS', key.targets))
  local filed = fields(key.clues, 'salts', 'newest')
  if (filed.newest or '') > arg.since then salts = filed.salts end
end
for id in pairs(named) do
  if id > arg.after then push(ids, id) end
end
table.sort(ids)
while done < #ids and bytes < REPLY_BYTES do
  local last = math.min(done + AT_ONCE, #ids)
  for _, target in ipairs(call('HMGET', key.targets, unpack(ids, done + 1, last))) do
    -- One that has been undone is still listed under its clues.
    if target then
      push(targets, target)
      bytes = bytes + #target
    end
  end
  done = last
end
return reply { targets = targets, salts = salts, stopped_at = done < #ids and ids[done] }
