--include writes.lua
--include owe.lua
--include dirty.lua
local function memories_moved()
  -- A slow plan would lose to quick ones for ever, so a writer may reserve the next change.
  if (call('GET', key.reserved) or arg.writer) ~= arg.writer then return true end
  local resource = fields(key.resource, 'generation', 'memories_version')
  -- A plan made just after an erasure would file its memories under no generation at all.
  if not resource.generation and #arg.writes > 0 then return true end
  return arg.transaction ~= (resource.generation or '') .. ' ' .. (resource.memories_version or 0)
end

local function apply_transaction()
  if #arg.writes == 0 then return end
  apply_writes()
  call('HINCRBY', key.resource, 'memories_version', 1)
  call('HSET', key.resource, 'memories_made', arg.memories_made,
    'skills', call('ZCARD', key.skills), 'fading', call('ZCARD', key.fading))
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

