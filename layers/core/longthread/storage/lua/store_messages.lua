-- The steps that appending, replacing and restoring share.
--include drafts.lua
--include copies.lua
--include begun_write.lua
--include operation.lua
--include agent_settings.lua
--include creation.lua
--include upkeep.lua
--include quotations.lua

-- With any further fields that are named. All are stored again at the end. Nothing, for a repeat.
local function writable_thread(...)
  local thread = fields(key.thread, 'generation', 'resource_generation', 'agent', 'head', 'floor', 'tail_added',
    'edits', 'observed', 'observe_until', 'unobserved', 'withdrawals', 'titled', 'updated_at', 'idle_ms', 'largest',
    'trimmed_at', 'disputed', 'hidden', 'opened', 'has_gone', 'writes', ...)
  require_finished(thread)
  if earlier_outcome then return nil end
  require_writable(thread)
  return thread
end

-- The agent's settings, if the drafts were not redacted as those now ask.
local function newer_settings(thread)
  if not arg.redaction then return nil end
  read_settings { arg.agent, thread.agent ~= arg.agent and thread.agent or nil }
  local settings = settings_of(arg.agent)
  return settings.redaction ~= arg.redaction and (settings.text or '{}')
end

-- Not the thread's `head`, which stays where it is when the newest message is removed.
local function last_seq(thread)
  return number(call('ZREVRANGEBYSCORE', key.log, thread.head or 0, '-inf', 'WITHSCORES', 'LIMIT', 0, 1)[2])
end

-- The thread's last seq, if the caller expects another.
local function unexpected_seq(thread)
  local last = arg.if_seq and last_seq(thread)
  return last and last ~= tonumber(arg.if_seq) and last
end

-- A message that was deleted by its id stays so when it is sent again with the same words. Such a
-- draft gets the seq that the message had, as a negative number.
local function without_deleted(thread, drafts)
  if not thread.has_gone or arg.has_own_ids ~= '1' or arg.revives == '1' then return drafts end
  local members, kept = {}, {}
  for _, draft in ipairs(drafts) do push_pair(members, draft.ref, string.match(draft.fingerprint, '^%x+')) end
  local seqs = gather(members, 'ZMSCORE', key.thread_gone)
  for n, draft in ipairs(drafts) do
    if draft.old or seqs[2 * n - 1] == '' or seqs[2 * n] == '' then
      push(kept, draft)
    else
      draft.seq = -tonumber(seqs[2 * n - 1])
    end
  end
  return kept
end

-- If any new or changed draft may bring back what was forgotten or deleted, a reply with the positions of
-- all such drafts. The caller then sifts those, and writes again: see forgetting/sifter.py.
local function to_sift(drafts)
  local resource = require_writable(nil)
  local forgot_at, positions = number(resource.forgot_at), {}
  -- An import's quotations are checked later: see restore.lua.
  local quotes = resource.deletions and #arg.quoting > 0 and not arg.seqs
  local is_needed = quotes or now < number(resource.sift_until)
  for _, draft in ipairs(drafts) do
    if not draft.old or differs(draft) then
      push(positions, draft.n - 1)
      local is_older = draft.is_history
      if draft.has_own_date then is_older = tonumber(arg.dates[draft.n]) < forgot_at end
      if (is_older and forgot_at > 0) or (draft.old and string.find(draft.old.fingerprint, '~', 1, true)) then
        is_needed = true
      end
    end
  end
  local state = whole(forgot_at) .. ' ' .. (resource.deletions or 0)
  if not is_needed or arg.sifted_for == state or #positions == 0 then return nil end
  return reply { unsifted = positions, state = state, quotes = quotes and 1 }
end

-- Give each new draft the next seq, or the higher one that it had elsewhere.
local function assign_seqs(thread, drafts)
  local head, observed, unobserved = number(thread.head), number(thread.observed), number(thread.unobserved)
  for _, draft in ipairs(drafts) do
    if not draft.old then
      -- One cursor covers the thread, so it cannot pass over a message that awaits the observer.
      local is_observed = draft.was_observed and observed >= head
      head = math.max(head + 1, draft.seq or 0)
      draft.seq = head
      if is_observed then
        observed, thread.observed, thread.extracted = head, whole(head), whole(head)
      elseif draft.is_remembered and draft.kind ~= 'system' then
        unobserved = unobserved + draft.tokens
      end
    end
  end
  thread.head, thread.unobserved = whole(head), whole(unobserved)
end

-- The last step of a write: remove some messages, and store the drafts and the thread, creating that if need
-- be. `outcome` is a function, since it may need the drafts' seqs.
local function store_messages(thread, removed, drafts, outcome, index_at)
  local puts, oldest = {}, math.huge
  local was_all_observed = number(thread.head) <= number(thread.observed)
  local was_all_indexed = number(thread.head) <= number(thread.indexed)
  create_missing(thread, puts)
  assign_seqs(thread, drafts)
  for _, draft in ipairs(drafts) do
    if not draft.old or draft.has_own_date then oldest = math.min(oldest, tonumber(arg.dates[draft.n])) end
  end
  -- Reasoning from elsewhere was signed on a prompt that was not made here.
  if arg.seqs then thread.disturbed = thread.head end
  if not arg.expires then thread.updated_at = arg.now end
  -- A clone owes no work until it is whole.
  if not arg.cloning then owe_upkeep(thread, oldest, puts, was_all_observed, index_at, was_all_indexed) end
  note_quotations()
  write_copies(thread, removed, drafts, puts, outcome())
end
