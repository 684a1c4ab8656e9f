-- Add messages to the end of a thread. One that is already there, unchanged, keeps its seq.
--include operation.lua
--include drafts.lua
--include store_messages.lua
--include privacy.lua
if earlier_outcome then return reply { outcome = earlier_outcome } end

local thread = writable_thread()
local settings = newer_settings(thread)
if settings then return reply { settings = settings } end
require_audience(thread, true)
local last = unexpected_seq(thread)
if last then return reply { last_seq = last } end

local drafts, new = read_drafts(thread), {}
local wanted = without_deleted(thread, drafts)
local unsifted = to_sift(wanted)
if unsifted then return reply { unsifted = unsifted } end
for _, draft in ipairs(wanted) do
  -- Changing a message takes far more keys, which only replace.lua locks.
  if differs(draft) then return reply { replaces = 1 } end
  if not draft.old then push(new, draft) end
end

if #new > 0 then store_messages(thread, new) end
return conclude(receipts(drafts))
