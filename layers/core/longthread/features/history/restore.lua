-- Add messages that were stored elsewhere before, under their old seqs where those are still
-- ahead. One whose id the thread holds is left as it is. The outcome is how many were added,
-- and how many were left out as deleted.
--include operation.lua
--include drafts.lua
--include store_messages.lua
--include quotations.lua
local IMPORT_PAUSE_MS = 60000
local thread, new = writable_thread(), {}
if not thread then return reply { outcome = earlier_outcome } end
local drafts = read_drafts(thread)
local wanted = without_deleted(thread, drafts)
for _, draft in ipairs(wanted) do
  if not draft.old then
    draft.seq = tonumber(arg.seqs[draft.n])
    push(new, draft)
  end
end
-- A clone copies what has been sifted already.
local unsifted = not arg.cloning and to_sift(new)
if unsifted then return unsifted end

-- What its tools' results quote may come later in the import, so those are checked once that has ended.
if #new > 0 and #arg.quoting > 0 and not arg.cloning and call('HEXISTS', key.resource, 'deletions') == 1 then
  owe_unquoting(nil, now + IMPORT_PAUSE_MS)
end
local function outcome() return whole(#new) .. ' ' .. whole(#drafts - #wanted) end
if #new > 0 then store_messages(thread, {}, new, outcome) end
return conclude(outcome())
