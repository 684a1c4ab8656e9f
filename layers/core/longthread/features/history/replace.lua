-- Remove and replace messages, and append others, as one step.
-- A script is not rolled back, so every refusal comes before the first change.
--include operation.lua
--include drafts.lua
--include store_messages.lua
--include privacy.lua
--include message_lines.lua
--include memory_transaction.lua
--include dirty.lua
--include aside.lua
--include runs.lua
--include quotations.lua
--include thread_tags.lua
local thread = writable_thread()
if not thread then return reply { outcome = earlier_outcome } end
local settings = newer_settings(thread)
if settings then return reply { settings = settings } end
-- A removal adds no words, so one without messages need not name the thread's agent.
if #arg.bodies > 0 or arg.may_be_private == '0' then require_audience(thread, true) end
local last = unexpected_seq(thread)
if last then return reply { last_seq = last } end

-- What locate.lua found holds until the next edit. "The last" and "all after" also end with an append.
if arg.located then
  local state, head = (thread.generation or '') .. ' ' .. (thread.edits or 0), number(thread.head)
  if arg.located ~= state or tonumber(arg.located_head or head) ~= head then return reply { moved = 1 } end
end
if arg.transaction and memories_moved() then return reply { moved = 1 } end

-- `changed` holds the seqs whose words go, and `edited` those of them that get new words. New
-- metadata only relabels a message: what was drawn from it stays.
local removed, changed, edited, relabelled, writing = {}, {}, {}, {}, {}
for n, seq in ipairs(arg.removed_seqs) do
  changed[n] = tonumber(seq)
  removed[n] = { key = key.removed[n], ref = arg.removed_refs[n], seq = changed[n] }
end
local drafts = read_drafts(thread, set_of(changed))
local wanted = without_deleted(thread, drafts)
local unsifted = to_sift(wanted)
if unsifted then return unsifted end
for _, draft in ipairs(wanted) do
  if not draft.old or differs(draft) then writing[#writing + 1] = draft end
  if draft.old and writing[#writing] == draft then
    draft.has_same_words = string.match(draft.old.fingerprint, '^%x+') == string.match(draft.fingerprint, '^%x+')
    if draft.has_same_words then
      relabelled[#relabelled + 1] = draft.seq
    else
      changed[#changed + 1], edited[#edited + 1] = draft.seq, draft
    end
  end
end
local changed_runs = runs_of(changed)

-- Memories drawn from a changed message must go with it, and only the caller can plan that.
local is_changed, is_planned, unplanned = set_of(changed), {}, {}
for _, seq in ipairs(arg.planned_seqs) do
  -- Another write may have come between the planning and this, so that a pop means another message.
  if not is_changed[tonumber(seq)] then return reply { moved = 1 } end
  is_planned[tonumber(seq)] = true
end
for _, run in ipairs(arg.keeps_memories and {} or changed_runs) do
  if call('ZCOUNT', key.cites, run[1], run[2]) > 0 then
    for seq = run[1], run[2] do unplanned[#unplanned + 1] = not is_planned[seq] and seq or nil end
  end
end
if #unplanned > 0 then return reply { cited = unplanned } end
-- Too many for one script. The messages go with the last of them, so that a retry finds the rest.
if arg.more_memories == '1' then
  apply_transaction()
  return reply { cited = {} }
end

local function items_of(seqs)
  local items = {}
  for n, seq in ipairs(seqs) do items[n] = item_of(thread.generation, seq) end
  return items
end

-- Take back all that was drawn from the old words.
local function withdraw_derived()
  local items, first, observed = items_of(changed), changed[1], number(thread.observed)
  local passed = {}
  for _, draft in ipairs(edited) do
    -- The observer's cursor never goes back, so it will not see the new words.
    if draft.seq <= observed then passed[#passed + 1] = draft.seq end
  end
  for _, run in ipairs(runs_of(passed)) do set_aside(thread.generation, run[1], run[2], 'edited') end
  mark_dirty(items)
  -- The task, the extracted values and the title were drawn from observed messages.
  if first <= observed and not arg.keeps_memories then
    call('HDEL', key.thread, 'task', 'pinned_task')
    call('DEL', key.extracted, key.tasked)
    thread.withdrawals = whole(number(thread.withdrawals) + 1)
  end
  if first <= number(thread.titled) and not arg.keeps_memories then
    call('DEL', key.title)
    set_tags('title_tags', '')
  end
  thread.edits = whole(number(thread.edits) + 1)
  -- What follows the change no longer has the prefix that its reasoning was signed on.
  if first < last_seq(thread) then thread.disturbed = thread.head end
end

-- Note each one's id, and each form that its words have had: see `without_deleted`.
local function keep_deleted()
  local HEADER_BYTES, entries = 400, {}
  for _, message in ipairs(removed) do
    local seq = whole(message.seq)
    local fingerprint = header_of(call('GETRANGE', message.key, 0, HEADER_BYTES)).fingerprint
    push_pair(entries, seq, message.ref)
    for words in string.gmatch(fingerprint, '(%x+)%.') do push_pair(entries, seq, words) end
  end
  each(entries, 'ZADD', key.thread_gone)
  call('HSET', key.thread, 'has_gone', 1)
end

-- A client may edit a message at each step of a turn, so that owes no work unless the message is quoted.
local function follow_quotations()
  if arg.for_good or arg.transaction then return owe_unquoting() end
  local marks = {}
  for _, message in ipairs(removed) do push(marks, message.ref) end
  for _, draft in ipairs(edited) do push(marks, draft.ref) end
  if changed[1] <= math.max(tonumber(thread.opened or '') or 0, number(thread.titled)) then push(marks, arg.thread) end
  return owe_unquoting(marks)
end

local function outcome() return receipts(drafts) end
if #writing == 0 and #changed == 0 then return conclude(outcome()) end

-- The messages go last, so that the repeat of a script that was stopped finds them.
local unquotes = #changed > 0 and follow_quotations()
if arg.for_good then keep_deleted() end
if arg.transaction then apply_transaction() end
if #changed > 0 then withdraw_derived() end
mark_dirty(items_of(relabelled))
store_messages(thread, removed, writing, outcome)
record_outcome(outcome())
return reply { outcome = outcome(), unquotes = unquotes and 1 }
