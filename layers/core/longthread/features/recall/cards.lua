-- Read hits back, leaving out those of a deleted or hidden thread and those whose message has changed.
-- Every turn reads hundreds, so each is looked at only if something is deleted or dirty.
--include readable.lua
--include due_soon.lua
local MOST_BYTES, BATCH, FEW, OPENING_BRACE = 2500000, 600, 50, 123
local LONG_MEMORY_BYTES = 4000
local function item_at(n) return string.match(key.cards[n], '^lt:c:(.*):%d+$') end

local function dirty_items()
  local dirty = #key.cards > 0 and call('ZRANGE', key.dirty, 0, FEW) or {}
  if #dirty <= FEW then return set_of(dirty) end
  local items, is_dirty = {}, {}
  for n = 1, #key.cards do items[n] = item_at(n) end
  for n, score in ipairs(gather(items, 'ZMSCORE', key.dirty)) do is_dirty[items[n]] = score ~= '' or nil end
  return is_dirty
end

local is_deleted, is_dirty = unreadable_generations(arg.generations), dirty_items()
local is_all_current = not next(is_deleted) and not next(is_dirty)
local function is_current(n, is_memory)
  local item = item_at(n)
  -- A memory's card is its own record, so it is never behind.
  return not is_deleted[string.match(item, '^%x+')] and (is_memory or not is_dirty[item])
end

-- Looking for the field is far quicker than parsing. A like name in metadata only costs a command.
local function may_fade(record) return string.find(record, '"fade_ms":%d') end

-- In batches, so that it can stop. Each also brings three strings, which then cost no command.
local cards, memories, embedder, has_corrections, deleting = {}, {}, nil, nil, nil
local room, room_for_long, byte = MOST_BYTES, tonumber(arg.long_bytes) or MOST_BYTES, string.byte
for first = 1, math.max(#key.cards, 1), BATCH do
  local last = math.min(first + BATCH - 1, #key.cards)
  local stored = room > 0
    and call('MGET', key.embedder, key.corrected, key.deleting, unpack(key.cards, first, last)) or {}
  if first == 1 then embedder, has_corrections, deleting = stored[1], stored[2], stored[3] end
  for n = first, last do
    local card = stored[n - first + 4]
    if card and byte(card, 1) == OPENING_BRACE then
      if #card > LONG_MEMORY_BYTES then room_for_long = room_for_long - #card end
      local fits = #card <= LONG_MEMORY_BYTES or room_for_long >= 0
      if not (fits and (is_all_current or is_current(n, true))) then card = nil end
      if card and may_fade(card) then memories[#memories + 1] = item_at(n) end
    elseif card and not is_all_current and not is_current(n, false) then
      card = nil
    end
    room = card and room - #card or room
    cards[n] = room >= 0 and card or ''
  end
end

local fades_at = {}
for n, at in ipairs(gather(memories, 'ZMSCORE', key.fading)) do
  if at ~= '' then push_pair(fades_at, memories[n], at) end
end
-- A note's turn has checked this already, and each command is billed.
if has_corrections and not arg.wait_ms then require_settled(key.resource) end
local items, corrections = {}, {}
for n = 1, has_corrections and #cards or 0 do items[n] = item_at(n) end
for n, by in ipairs(gather(items, 'HMGET', key.corrections)) do
  if by ~= '' then push_pair(corrections, items[n], by) end
end
return reply {
  cards = cards, fades_at = fades_at, corrections = corrections, embedder = embedder, deleting = deleting,
  due_soon = arg.wait_ms and due_soon(),
}
