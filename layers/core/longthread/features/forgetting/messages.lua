-- Store new words for some messages. Unlike a replacement, this leaves their memories.
--include drafts.lua
--include message_lines.lua
--include copies.lua
--include begun_write.lua
--include dirty.lua
--include owe.lua
local EARLIER_FINGERPRINTS_BYTES = 104
local thread = fields(key.thread, 'generation', 'head', 'floor', 'tail_added', 'trimmed_at', 'largest', 'writes')
require_finished(thread)
if not thread.generation or call('HEXISTS', key.live, thread.generation) == 0 then return reply { moved = 1 } end
local drafts = read_drafts(thread)
for n, draft in ipairs(drafts) do
  local old = draft.old
  local version = old and table.concat({ old.generation, whole(old.seq), old.ref, old.fingerprint, '' }, ' ')
  if version ~= arg.versions[n] then return reply { moved = 1 } end
end

local items = {}
for n, draft in ipairs(drafts) do
  -- It keeps its earlier fingerprints, so that a client which sends it again changes nothing.
  draft.fingerprint = draft.fingerprint .. string.sub('~' .. draft.old.fingerprint, -EARLIER_FINGERPRINTS_BYTES)
  items[n] = item_of(thread.generation, draft.seq)
end
mark_dirty(items)
owe { [job_name('index')] = now }
-- What follows the change no longer has the prefix that its reasoning was signed on.
thread.disturbed = thread.head
write_copies(thread, {}, drafts, {})
return reply {}
