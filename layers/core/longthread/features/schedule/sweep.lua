-- Take the due jobs of every shard. `key.due` and `key.sweep_at` hold one queue's shards after another's.
local LONGEST_PAUSE_MS = 3600000
local count, resend_at = tonumber(arg.count), now + tonumber(arg.resend_ms)
local sweep_at, jobs, puts, has_more = get_many { key.stamp, unpack(key.sweep_at) }, {}, {}, false
local stamp = table.remove(sweep_at, 1)

-- Answers when to look again. What is taken moves to the back, so that jobs which stay due cannot
-- starve the rest.
local function take_due(due)
  local entries, moved, next_at = call('ZRANGE', due, 0, count, 'WITHSCORES'), {}, now + LONGEST_PAUSE_MS
  for n = 1, #entries, 2 do
    if tonumber(entries[n + 1]) > now or n > 2 * count then
      next_at = math.min(next_at, tonumber(entries[n + 1]))
      break
    end
    push(jobs, entries[n])
    push_pair(moved, whole(resend_at), entries[n])
  end
  each(moved, 'ZADD', due)
  has_more = has_more or next_at <= now
  return #moved > 0 and math.min(next_at, resend_at) or next_at
end

local stepped = {}
for n, due in ipairs(key.due) do
  local look_at, written_at = string.match(sweep_at[n], '^(%d*) ?(%d*)')
  if (tonumber(written_at) or 0) > now + tonumber(arg.tolerance_ms) then
    push(stepped, { due, key.sweep_at[n], written_at })
  elseif (tonumber(look_at) or 0) <= now then
    push_pair(puts, key.sweep_at[n], whole(take_due(due)) .. ' ' .. arg.now)
  end
end
each(puts, 'MSET')
return reply { jobs = jobs, stamp = stamp, stepped = stepped, has_more = (has_more or #stepped > 0) and 1 }
