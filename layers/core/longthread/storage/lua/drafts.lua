-- The messages that a write was given: see history/draft.py.
--include message_lines.lua

-- How the line stored under each draft's id starts. Every byte that enters Lua takes time, so
-- lines that may be long are read one by one, and only as far as a header can reach.
local function stored_starts(drafts, largest)
  local CHEAP_BYTES, HEADER_BYTES = 500000, 400
  if #drafts * largest <= CHEAP_BYTES then return get_many(key.messages) end
  local refs, starts = {}, {}
  for n, draft in ipairs(drafts) do refs[n] = draft.ref end
  for n, seq in ipairs(gather(refs, 'ZMSCORE', key.log)) do
    starts[n] = seq ~= '' and call('GETRANGE', key.messages[n], 0, HEADER_BYTES) or ''
  end
  return starts
end

-- A draft whose id the thread already holds gets that message's header as `old`, and its seq.
local function read_drafts(thread, is_removed)
  local drafts, largest = {}, number(thread.largest)
  for n, words in ipairs(arg.heads) do
    local ref, fingerprint, created_at, kind, tokens, size, dated, remembered, observed, history =
      string.match(words, '^([^ ]+) ([^ ]+) ([^ ]+) ([^ ]+) (%d+) (%d+) (d?)(r?)(o?)(h?)')
    drafts[n] = {
      n = n, ref = ref, fingerprint = fingerprint, created_at = created_at, kind = kind, tokens = tokens, size = size,
      has_own_date = dated ~= '', is_remembered = remembered ~= '', was_observed = observed ~= '',
      is_history = history ~= '',
    }
    largest = math.max(largest, tonumber(size))
  end
  thread.largest = whole(largest)
  local may_be_there = thread.generation and arg.has_own_ids == '1'
  for n, start in ipairs(may_be_there and stored_starts(drafts, largest) or {}) do
    local draft, old = drafts[n], start ~= '' and header_of(start)
    -- A deleted thread's messages lie under the same keys until they are purged.
    if old and old.generation == thread.generation and not (is_removed and is_removed[old.seq]) then
      draft.old, draft.seq = old, old.seq
      if not draft.has_own_date then draft.created_at = old.created_at end
    end
  end
  return drafts
end

-- A message in which words were forgotten also has the fingerprints that it had before.
local function differs(draft)
  return draft.old and not string.find(draft.old.fingerprint, draft.fingerprint, 1, true)
end

-- The outcome from which the caller, now or on a retry, works out each message's id and seq.
local function receipts(drafts)
  local words = { arg.nonce }
  for n, draft in ipairs(drafts) do words[n + 1] = whole(draft.seq) end
  return table.concat(words, ' ')
end
