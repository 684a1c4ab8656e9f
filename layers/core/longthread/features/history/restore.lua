-- Add messages that were stored elsewhere before, under their old seqs where those are still
-- ahead. One whose id the thread holds is left as it is. The outcome is how many were added,
-- and how many were left out as deleted.
--include operation.lua
--include drafts.lua
--include store_messages.lua
if earlier_outcome then return reply { outcome = earlier_outcome } end

local thread, new = writable_thread(), {}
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
if unsifted then return reply { unsifted = unsifted } end

if #new > 0 then store_messages(thread, new) end
return conclude(whole(#new) .. ' ' .. whole(#drafts - #wanted))
