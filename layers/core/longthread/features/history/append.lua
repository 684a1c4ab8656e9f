-- Add messages to the end of a thread. One that is already there, unchanged, keeps its seq.
--include operation.lua
--include drafts.lua
--include store_messages.lua
--include privacy.lua
local thread = writable_thread('indexed', 'cleaned', 'dirtied', 'waiting_tokens')
if not thread then return reply { outcome = earlier_outcome } end
local settings = newer_settings(thread)
if settings then return reply { settings = settings } end
require_audience(thread, true)
local last = unexpected_seq(thread)
if last then return reply { last_seq = last } end

local drafts, new = read_drafts(thread), {}
local wanted = without_deleted(thread, drafts)
local unsifted = to_sift(wanted)
if unsifted then return unsifted end
for _, draft in ipairs(wanted) do
  -- Changing a message takes far more keys, which only replace.lua locks.
  if differs(draft) then return reply { replaces = 1 } end
  if not draft.old then push(new, draft) end
end

-- A running thread's newest messages are in its prompt, so a few turns can share one index job.
local function may_wait()
  local MOST_MESSAGES, MOST_TOKENS = 16, 3000
  local indexed = number(thread.indexed)
  local tokens = number(thread.head) > indexed and number(thread.waiting_tokens) or 0
  for _, draft in ipairs(new) do tokens = tokens + tonumber(draft.tokens) end
  thread.waiting_tokens = whole(tokens)
  local is_small = number(thread.head) + #new - indexed < MOST_MESSAGES and tokens <= MOST_TOKENS
  local is_current = indexed > 0 and thread.cleaned == (thread.dirtied or '0')
  if not (is_small and is_current and now - number(thread.updated_at) < tonumber(arg.wait_ms)) then return false end
  if number(thread.head) > indexed then return true end
  -- Threads that take turns would each have to wait for the other's indexing.
  return string.match(call('LINDEX', key.recent, 0) or '', '^%x+') == thread.generation
end

local waits = #new > 0 and may_wait()
local function outcome() return receipts(drafts) end
if #new > 0 then store_messages(thread, {}, new, outcome, waits and now + tonumber(arg.wait_ms)) end
record_outcome(outcome())
return reply { outcome = outcome(), waits = waits and 1 }
