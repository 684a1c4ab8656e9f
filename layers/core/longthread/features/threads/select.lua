-- The most recently active threads before `arg.before` that have all of `arg.tags`, and none of
-- `arg.without`. With `arg.among`, only those count. No more than so many are looked at, however many there are.
local LOOKED_AT, TAG_LENGTH = 1000, 10
local count, before = tonumber(arg.count), tonumber(arg.before) or math.huge

-- The threads of the rarest tag, if they are few enough to be read all at once.
local function few_tagged()
  local fewest, rarest = LOOKED_AT + 1, nil
  for _, tag in ipairs(arg.tags) do
    local size = call('ZLEXCOUNT', key.thread_tags, '[' .. tag, '(' .. tag .. '~')
    if size < fewest then fewest, rarest = size, tag end
  end
  if not rarest then return nil end
  local members = call('ZRANGEBYLEX', key.thread_tags, '[' .. rarest, '(' .. rarest .. '~')
  for n, member in ipairs(members) do members[n] = string.sub(member, TAG_LENGTH + 1) end
  return members
end

-- Each as its digest and its time, newest first; and the time to go on from if there may be more.
local function candidates()
  local named, found = arg.among or few_tagged(), {}
  if named then
    for n, at in ipairs(gather(named, 'ZMSCORE', key.threads)) do
      if at ~= '' and tonumber(at) < before then push(found, { named[n], at }) end
    end
    table.sort(found, function(one, other) return tonumber(one[2]) > tonumber(other[2]) end)
    return found, nil
  end
  local most = #arg.tags + #arg.without > 0 and math.max(LOOKED_AT, count + 1) or count + 1
  local high = arg.before == '' and '+inf' or '(' .. arg.before
  local scored = call('ZREVRANGEBYSCORE', key.threads, high, '-inf', 'WITHSCORES', 'LIMIT', 0, most)
  for n = 1, #scored, 2 do push(found, { scored[n], scored[n + 1] }) end
  return found, #found == most and scored[#scored] or nil
end

local function keep(threads, tag, is_wanted)
  local members, kept = {}, {}
  for n, thread in ipairs(threads) do members[n] = tag .. thread[1] end
  for n, score in ipairs(gather(members, 'ZMSCORE', key.thread_tags)) do
    if (score ~= '') == is_wanted then push(kept, threads[n]) end
  end
  return kept
end

local threads, go_on_from = candidates()
for _, tag in ipairs(arg.tags) do threads = keep(threads, tag, true) end
for _, tag in ipairs(arg.without) do threads = keep(threads, tag, false) end
if #threads > count then go_on_from = threads[count][2] end
local digests, times = {}, {}
for n = 1, math.min(#threads, count) do digests[n], times[n] = threads[n][1], threads[n][2] end
return reply { threads = digests, times = times, cursor = go_on_from }
