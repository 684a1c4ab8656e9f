-- Move a batch of a list that all resources shared to its shards. A member names a vault, then a resource.
local AT_ONCE = 2000
local embedder = call('HGET', key.index, 'embedder')
for _, copy in ipairs(embedder and key.embedders or {}) do call('SETNX', copy, embedder) end

local entries, moved = call('ZRANGE', key.whole, 0, AT_ONCE - 1, 'WITHSCORES'), {}
if #entries == 0 then return reply {} end
for n = 1, #entries, 2 do
  local member = entries[n]
  local digit = string.match(member, '^%x+:(%x)%x*$') or string.match(member, '^%a+:%x+:(%x)')
  local shard = key.shards[string.find('0123456789abcdef', digit, 1, true)]
  moved[shard] = moved[shard] or {}
  push_pair(moved[shard], entries[n + 1], member)
end
for shard, members in pairs(moved) do each(members, 'ZADD', shard) end
each(key.sweep_at, 'DEL')
call('ZREMRANGEBYRANK', key.whole, 0, AT_ONCE - 1)
return reply { has_more = 1 }
