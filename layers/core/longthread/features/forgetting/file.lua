-- Keep the targets of finished forgettings: see kept.py. Safe to repeat.
if call('HEXISTS', key.guard, arg.guard) == 0 then return reply {} end
each(arg.phrases, 'HSET', key.forgetting)
if #arg.facts == 0 then return reply {} end
each(arg.facts, 'HSET', key.filed)

local newest, ids, changed = call('HGET', key.clues, 'newest') or '', {}, {}
for n = 1, #arg.facts, 2 do
  push(ids, arg.facts[n])
  if arg.facts[n] > newest then newest = arg.facts[n] end
end
for n, list in ipairs(gather(arg.clues, 'HMGET', key.clues)) do
  local words = { list }
  for word in string.gmatch(arg.lists[n], '%S+') do
    if not string.find(list, word, 1, true) then push(words, word) end
  end
  push_pair(changed, arg.clues[n], table.concat(words, ' '))
end
push_pair(changed, 'newest', newest)
each(changed, 'HSET', key.clues)
-- Last, so that a write can find each at any moment.
each(ids, 'HDEL', key.forgetting)
return reply {}
