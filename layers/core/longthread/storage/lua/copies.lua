-- The one place that puts and withdraws a message's copies. A message stands under its own key, in its
-- thread's sorted sets (`log`, `dates`, `turns` and `tail`), and as an excerpt in its resource's recap.
-- The excerpt of a thread's first turn is also its **opening**, which stands in for a title.
--include begun_write.lua
--include message_lines.lua
--include runs.lua

-- The tail is a copy of the newest messages, from seq `floor` on, so that a context is one read.
local TAIL_BYTES, TAIL_SLACK_BYTES = 1000000, 400000

local function raise_floor(thread, floor)
  if floor > number(thread.floor) then
    thread.floor = whole(floor)
    begin_taking_away(thread)
    call('ZREMRANGEBYSCORE', key.tail, '-inf', '(' .. thread.floor)
  end
  thread.tail_added, thread.trimmed_at = '0', thread.head
end

-- Of a large write, only the end is worth copying.
local function floor_of_large_write(drafts)
  local bytes, floor = 0, 0
  for at = #drafts, 1, -1 do
    local draft = drafts[at]
    local copy = arg.copies[draft.n]
    bytes = bytes + (copy == '=' and #arg.bodies[draft.n] or #copy)
    if bytes > TAIL_SLACK_BYTES then floor = math.max(floor, draft.seq + 1) end
  end
  return floor
end

-- Measuring the tail means reading it, so it is trimmed only now and then. A large write has no
-- time left for that, and drops all from before the last trim once enough has come since.
local function trim_tail(thread, is_large_write)
  if number(thread.tail_added) <= (is_large_write and TAIL_BYTES or TAIL_SLACK_BYTES) then return end
  if is_large_write then return raise_floor(thread, number(thread.trimmed_at)) end
  local kept = 0
  for _, line in ipairs(call('ZREVRANGE', key.tail, 0, -1)) do
    kept = kept + #line
    if kept > TAIL_BYTES then return raise_floor(thread, header_of(line).seq + 1) end
  end
  raise_floor(thread, 0)
end

local function remove_from_tail(thread, seqs)
  -- A warm function keeps the lines that it has read for as long as this stays the same.
  if #seqs > 0 then thread.tail_changed = arg.now .. ':' .. whole(seqs[1]) end
  for _, run in ipairs(runs_of(seqs)) do
    if run[2] >= number(thread.floor) then call('ZREMRANGEBYSCORE', key.tail, run[1], run[2]) end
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

local function change_excerpts(thread, excerpts)
  change_in_recap(excerpts)
  local seq = next(excerpts) and string.match(call('GET', key.opening) or '', '^%d+')
  local excerpt = seq and excerpts[item_of(thread.generation, tonumber(seq))]
  if excerpt == '' then
    call('DEL', key.opening)
    thread.opened = ''
  elseif excerpt then
    call('SET', key.opening, seq .. ' ' .. excerpt)
  end
end

-- `arg.opening` is the excerpt of the first turn among the drafts, and `arg.opening_at` its position.
local function put_opening(thread, drafts, puts)
  for _, draft in ipairs((thread.opened or '') == '' and arg.opening and drafts or {}) do
    if draft.n == tonumber(arg.opening_at) then
      thread.opened = whole(draft.seq)
      push_pair(puts, key.opening, thread.opened .. ' ' .. arg.opening)
    end
  end
end

-- Remove whole messages, each given as its `key`, `seq` and `ref`.
local function withdraw_copies(thread, messages)
  local keys, refs, seqs, dated, excerpts = {}, {}, {}, {}, {}
  for n, message in ipairs(messages) do
    keys[n], refs[n], seqs[n] = message.key, message.ref, message.seq
    dated[n] = whole(message.seq) .. ' ' .. message.ref
    excerpts[item_of(thread.generation, message.seq)] = ''
  end
  each(keys, 'UNLINK')
  each(refs, 'ZREM', key.log)
  each(dated, 'ZREM', key.dates)
  each(refs, 'ZREM', key.turns)
  remove_from_tail(thread, seqs)
  change_excerpts(thread, excerpts)
end

-- Make way for the drafts that replace a stored message.
local function withdraw_old_words(thread, drafts)
  local turns, seqs, excerpts = {}, {}, {}
  for _, draft in ipairs(drafts) do
    if draft.old then
      push(seqs, draft.seq)
      if draft.old.kind == 'turn' and draft.kind ~= 'turn' then push(turns, draft.ref) end
      if not draft.has_same_words then excerpts[item_of(thread.generation, draft.seq)] = arg.excerpts[draft.n] end
    end
  end
  each(turns, 'ZREM', key.turns)
  remove_from_tail(thread, seqs)
  change_excerpts(thread, excerpts)
end

-- `puts` may hold other strings to store, which then cost no command of their own.
local function put_copies(thread, drafts, puts)
  local LONG_BODY_BYTES, LARGE_WRITE_BYTES = 1000, 1000000
  local endings, log, dates, turns, tail, recap, bytes = {}, {}, {}, {}, {}, {}, 0
  put_opening(thread, drafts, puts)
  for _, draft in ipairs(drafts) do bytes = bytes + #arg.bodies[draft.n] end
  local floor = math.max(number(thread.floor), bytes > TAIL_SLACK_BYTES and floor_of_large_write(drafts) or 0)
  local tail_added = 0
  for _, draft in ipairs(drafts) do
    local n, seq, ref = draft.n, whole(draft.seq), draft.ref
    local body, copy = arg.bodies[n], draft.seq >= floor and arg.copies[n]
    local header = thread.generation .. ' ' .. seq .. ' ' .. ref .. ' ' .. draft.fingerprint .. ' '
      .. draft.created_at .. ' ' .. draft.kind .. ' ' .. draft.tokens .. ' ' .. draft.size .. ' '
    -- Lua takes long to join megabytes, so in a large write Redis does that. But a stored message is
    -- replaced in one step, or a script that is stopped could leave it with no body.
    local is_joined = bytes <= LARGE_WRITE_BYTES or #body < LONG_BODY_BYTES or copy == '=' or draft.old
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
  each(log, 'ZADD', key.log)
  each(dates, 'ZADD', key.dates)
  each(turns, 'ZADD', key.turns)
  if floor > number(thread.floor) then raise_floor(thread, floor) end
  each(tail, 'ZADD', key.tail)
  thread.tail_added = whole(number(thread.tail_added) + tail_added)
  trim_tail(thread, #drafts > 100 or bytes > TAIL_SLACK_BYTES)
  add_to_recap(recap)
end

-- Remove some messages and store drafts (see drafts.lua) that have their seqs. A draft with an `old` takes
-- that message's place. `thread` needs `generation`, `head`, `floor`, `tail_added`, `trimmed_at` and `writes`.
-- Storing it is the last step, and commits the write. `outcome` is for the operation's record, if it has one.
local function write_copies(thread, removed, drafts, puts, outcome)
  local first, takes_away = begin_write(thread, removed, drafts, outcome), #removed > 0
  for _, draft in ipairs(drafts) do takes_away = takes_away or draft.old end
  if takes_away then
    each(first, 'MSET')
    first = {}
    begin_taking_away(thread)
    withdraw_copies(thread, removed)
    withdraw_old_words(thread, drafts)
  end
  for _, word in ipairs(puts) do push(first, word) end
  put_copies(thread, drafts, first)
  each(flat(thread), 'HSET', key.thread)
end
