-- The one place that puts and withdraws a message's copies. A message stands under its own key, in its
-- thread's sorted sets (`log`, `dates`, `turns` and `tail`), and as an excerpt in its resource's recap.
-- The excerpt of a thread's first turn is also its **opening**, which stands in for a title.
-- Each function is told the thread's sets, so that one script can change several threads.
--include message_lines.lua
--include runs.lua

local function sets_of_this_thread()
  return { log = key.log, dates = key.dates, turns = key.turns, tail = key.tail, opening = key.opening }
end

-- The tail is a copy of the newest messages, from seq `floor` on, so that a context is one read.
local TAIL_BYTES, TAIL_SLACK_BYTES = 1000000, 400000

local function raise_floor(sets, thread, floor)
  if floor > number(thread.floor) then
    thread.floor = whole(floor)
    call('ZREMRANGEBYSCORE', sets.tail, '-inf', '(' .. thread.floor)
  end
  thread.tail_added, thread.trimmed_at = '0', thread.head
end

-- Of a large write, only the end is worth copying.
local function skip_tail(sets, thread, drafts)
  local bytes, floor = 0, 0
  for at = #drafts, 1, -1 do
    local draft = drafts[at]
    local copy = arg.copies[draft.n]
    bytes = bytes + (copy == '=' and #arg.bodies[draft.n] or #copy)
    if bytes > TAIL_SLACK_BYTES then floor = math.max(floor, draft.seq + 1) end
  end
  if floor > number(thread.floor) then raise_floor(sets, thread, floor) end
end

-- Measuring the tail means reading it, so it is trimmed only now and then. A large write has no
-- time left for that, and drops all from before the last trim once enough has come since.
local function trim_tail(sets, thread, is_large_write)
  if number(thread.tail_added) <= (is_large_write and TAIL_BYTES or TAIL_SLACK_BYTES) then return end
  if is_large_write then return raise_floor(sets, thread, number(thread.trimmed_at)) end
  local kept = 0
  for _, line in ipairs(call('ZREVRANGE', sets.tail, 0, -1)) do
    kept = kept + #line
    if kept > TAIL_BYTES then return raise_floor(sets, thread, header_of(line).seq + 1) end
  end
  raise_floor(sets, thread, 0)
end

local function remove_from_tail(sets, thread, seqs)
  -- A warm function keeps the lines that it has read for as long as this stays the same.
  if #seqs > 0 then thread.tail_changed = arg.now .. ':' .. whole(seqs[1]) end
  for _, run in ipairs(runs_of(seqs)) do
    if run[2] >= number(thread.floor) then call('ZREMRANGEBYSCORE', sets.tail, run[1], run[2]) end
  end
end

-- Now and then the excerpts are thinned by thread, so that a busy one cannot push out all the others.
local function add_to_recap(entries)
  local KEPT, SLACK, OF_ONE_THREAD = 96, 32, 12
  if number(each(entries, 'LPUSH', key.recent)[1]) <= KEPT + SLACK then return end
  local kept, counts = {}, {}
  for _, entry in ipairs(call('LRANGE', key.recent, 0, -1)) do
    local generation = string.match(entry, '^%x+')
    counts[generation] = (counts[generation] or 0) + 1
    if counts[generation] <= OF_ONE_THREAD and #kept < KEPT then push(kept, entry) end
  end
  call('DEL', key.recent)
  each(kept, 'RPUSH', key.recent)
end

-- `excerpts` maps an item to its new excerpt, or to '' for none. An excerpt keeps its place, and a
-- change does not bring an old message back into the recap.
local function change_in_recap(excerpts)
  for _, entry in ipairs(next(excerpts) and call('LRANGE', key.recent, 0, -1) or {}) do
    local item, agent = string.match(entry, '^(%S+) (%S+)')
    local new = excerpts[item] and item .. ' ' .. agent .. ' ' .. excerpts[item]
    if new and new ~= entry then
      if excerpts[item] ~= '' then call('LINSERT', key.recent, 'BEFORE', entry, new) end
      call('LREM', key.recent, 1, entry)
    end
  end
end

local function change_excerpts(sets, thread, excerpts)
  change_in_recap(excerpts)
  local seq = next(excerpts) and string.match(call('GET', sets.opening) or '', '^%d+')
  local excerpt = seq and excerpts[item_of(thread.generation, tonumber(seq))]
  if excerpt == '' then
    call('DEL', sets.opening)
    thread.opened = ''
  elseif excerpt then
    call('SET', sets.opening, seq .. ' ' .. excerpt)
  end
end

-- `arg.opening` is the excerpt of the first turn among the drafts, and `arg.opening_at` its position.
local function put_opening(sets, thread, drafts, puts)
  for _, draft in ipairs((thread.opened or '') == '' and arg.opening and drafts or {}) do
    if draft.n == tonumber(arg.opening_at) then
      thread.opened = whole(draft.seq)
      push_pair(puts, sets.opening, thread.opened .. ' ' .. arg.opening)
    end
  end
end

-- Remove whole messages, each given as its `key`, `seq` and `ref`.
local function withdraw_copies(sets, thread, messages)
  local keys, refs, seqs, dated, excerpts = {}, {}, {}, {}, {}
  for n, message in ipairs(messages) do
    keys[n], refs[n], seqs[n] = message.key, message.ref, message.seq
    dated[n] = whole(message.seq) .. ' ' .. message.ref
    excerpts[item_of(thread.generation, message.seq)] = ''
  end
  each(keys, 'UNLINK')
  each(refs, 'ZREM', sets.log)
  each(dated, 'ZREM', sets.dates)
  each(refs, 'ZREM', sets.turns)
  remove_from_tail(sets, thread, seqs)
  change_excerpts(sets, thread, excerpts)
end

-- Make way for the drafts that replace a stored message.
local function withdraw_old_words(sets, thread, drafts)
  local turns, seqs, excerpts = {}, {}, {}
  for _, draft in ipairs(drafts) do
    if draft.old then
      push(seqs, draft.seq)
      if draft.old.kind == 'turn' and draft.kind ~= 'turn' then push(turns, draft.ref) end
      if not draft.has_same_words then excerpts[item_of(thread.generation, draft.seq)] = arg.excerpts[draft.n] end
    end
  end
  each(turns, 'ZREM', sets.turns)
  remove_from_tail(sets, thread, seqs)
  change_excerpts(sets, thread, excerpts)
end

-- Store drafts (see drafts.lua) that have their seqs. One with an `old` takes that message's place.
-- `puts` may hold other strings to store, which then cost no command of their own.
-- `thread` needs `generation`, `head`, `floor`, `tail_added` and `trimmed_at`; the caller stores it afterwards.
-- Answers the new messages' entries for `add_to_recap`.
local function put_copies(sets, thread, drafts, puts)
  local LONG_BODY_BYTES, LARGE_WRITE_BYTES = 1000, 1000000
  local endings, log, dates, turns, tail, recap, bytes = {}, {}, {}, {}, {}, {}, 0
  withdraw_old_words(sets, thread, drafts)
  put_opening(sets, thread, drafts, puts)
  for _, draft in ipairs(drafts) do bytes = bytes + #arg.bodies[draft.n] end
  if bytes > TAIL_SLACK_BYTES then skip_tail(sets, thread, drafts) end

  local floor, tail_added = number(thread.floor), number(thread.tail_added)
  for _, draft in ipairs(drafts) do
    local n, seq, ref = draft.n, whole(draft.seq), draft.ref
    local body, copy = arg.bodies[n], draft.seq >= floor and arg.copies[n]
    local header = thread.generation .. ' ' .. seq .. ' ' .. ref .. ' ' .. draft.fingerprint .. ' '
      .. draft.created_at .. ' ' .. draft.kind .. ' ' .. draft.tokens .. ' ' .. draft.size .. ' '
    -- Lua takes long to join megabytes, so in a large write Redis does that.
    local is_joined = bytes <= LARGE_WRITE_BYTES or #body < LONG_BODY_BYTES or copy == '='
    local line = is_joined and header .. body or header
    push_pair(puts, key.messages[n], line)
    if not is_joined then push(endings, n) end
    if not draft.old then push_pair(log, seq, ref) end
    if not draft.old or draft.has_own_date then push_pair(dates, arg.dates[n], seq .. ' ' .. ref) end
    if draft.kind == 'turn' then push_pair(turns, seq, ref) end
    if copy then
      push_pair(tail, seq, copy == '=' and line or header .. copy)
      tail_added = tail_added + #tail[#tail]
    end
    if arg.excerpts[n] ~= '' and not draft.old then
      local whose = (thread.hidden and '~' or '') .. arg.agent
      push(recap, item_of(thread.generation, draft.seq) .. ' ' .. whose .. ' ' .. arg.excerpts[n])
    end
  end
  each(puts, 'MSET')
  for _, n in ipairs(endings) do call('APPEND', key.messages[n], arg.bodies[n]) end
  -- They are in the log already if this write was begun before, and stopped half way.
  if number(each(log, 'ZADD', sets.log)[1]) < math.min(#log, SLICE) / 2 then
    call('ZREMRANGEBYSCORE', sets.tail, log[1], '+inf')
  end
  each(dates, 'ZADD', sets.dates)
  each(turns, 'ZADD', sets.turns)
  each(tail, 'ZADD', sets.tail)
  thread.tail_added = whole(tail_added)
  trim_tail(sets, thread, #drafts > 100 or bytes > TAIL_SLACK_BYTES)
  return recap
end
