--include writes.lua
--include owe.lua
--include dirty.lua
-- A slow plan would lose to quick ones for ever, so a writer may reserve the next change.
local function is_reserved_by_another() return (call('GET', key.reserved) or arg.writer) ~= arg.writer end

local function memories_version()
  return fields(key.resource, 'generation', 'hidings', 'memories_version', 'memories_made', 'memories_numbered',
    'memories_by')
end

-- Set aside the numbers of so many new memories. Answers what `Transaction` would have read just before.
local function take_numbers(count)
  local resource = memories_version()
  local last, version = math.max(number(resource.memories_made), number(resource.memories_numbered)),
    number(resource.memories_version) + 1
  -- A plan that is under way has counted on these numbers.
  call('HSET', key.resource, 'memories_numbered', whole(last + count), 'memories_version', whole(version))
  return { resource.generation, resource.hidings or '', whole(version), whole(last) }
end

local highest_made, next_version, is_applied = 0, 0, false
-- Tells this very call from any other plan.
local function signature() return (arg.transaction or '') .. ' ' .. arg.writer .. ' ' .. arg.now end

local function memories_moved()
  if call('EXISTS', key.staged) == 1 then error('UNFINISHED:memories') end
  if is_reserved_by_another() then return true end
  local resource = memories_version()
  -- A plan made just after an erasure would file its memories under no generation at all.
  if not resource.generation and #arg.writes > 0 then return true end
  highest_made, next_version = number(resource.memories_made), number(resource.memories_version) + 1
  -- The script was stopped after its transaction, and is sent again.
  if arg.writer ~= '' and resource.memories_by == signature() then
    is_applied = true
    return false
  end
  local under = (resource.generation or '') .. ' ' .. (resource.hidings or 0)
  -- A running thread hears of urgent memories by their numbers, so those must come in order.
  if arg.added_under then
    return arg.added_under ~= under or (tonumber(arg.first_urgent) or math.huge) <= highest_made
  end
  return arg.transaction ~= under .. ' ' .. (resource.memories_version or 0)
end

local function owe_what_follows()
  mark_dirty(arg.memories_dirty)
  if #arg.memories_dirty > 0 then owe { [job_name('index', '')] = now } end
  if arg.memories_fade_at ~= '' then owe_by(job_name('fade', ''), arg.memories_fade_at) end
  -- The job waits until the resource is idle.
  if arg.memories_released == '1' then owe_by(job_name('reflect', ''), now) end
  local fresh = call('HINCRBY', key.resource, 'fresh_tokens', arg.memories_fresh_tokens)
  local threshold = tonumber(arg.memories_reflect_tokens)
  if threshold > 0 and fresh >= threshold then
    call('HSET', key.resource, 'reflect_now', 1)
    owe_by(job_name('reflect', ''), now)
  end
end

-- Storing the records commits a transaction, and `with_records` are further keys and values for that step.
-- Until then the new records are staged, so that one which is stopped can be undone: see memories/unfinished.py.
local function apply_transaction(with_records)
  if #arg.writes == 0 or is_applied then return end
  owe_what_follows()
  local batch = planned_writes()
  -- A record that goes is first emptied, so that one MSET makes the whole change.
  local emptied = batch.drops
  for _, dropped in ipairs(emptied) do push_pair(batch.puts, dropped, '') end
  batch.drops = {}
  -- With the version, since the same call may stage again after it has been undone.
  local staged = { 'by', signature() .. ' ' .. whole(next_version) }
  for _, word in ipairs(batch.puts) do push(staged, word) end
  each(staged, 'HSET', key.staged)
  call('HSET', key.resource, 'changing', 1, 'memories_version', whole(next_version),
    'memories_made', whole(math.max(highest_made, tonumber(arg.memories_made))))
  apply_writes(with_records, batch)
  each(emptied, 'UNLINK')
  call('HSET', key.resource, 'changing', '', 'memories_by', signature(),
    'skills', call('ZCARD', key.skills), 'fading', call('ZCARD', key.fading))
  call('UNLINK', key.staged)
end

