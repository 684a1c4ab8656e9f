-- A write is recorded by the script that makes it, and looked for before anything else.
-- `key.writing` is for begun_write.lua, and costs no command of its own here.
local recorded, is_merging, last_begun
if key.operation then
  local stored = call('MGET', key.operation, key.merging or key.operation, key.writing or key.operation)
  recorded = stored[1]
  if key.merging then is_merging = stored[2] end
  if key.writing then last_begun = stored[3] end
end
-- A resource that is being merged into another takes no write, which could be left behind.
if is_merging and not recorded and not arg.despite_merge then error('FAULT:BEING_MERGED') end
local earlier_outcome
if recorded then
  local fingerprint, outcome = string.match(recorded, '^(%S+) (.*)$')
  if fingerprint ~= arg.fingerprint then return reply { key_reused = 1 } end
  earlier_outcome = outcome
  -- Its script may have been stopped between `record_with` and `conclude`.
  redis.pcall('EXPIRE', key.operation, arg.keep, 'NX')
end

-- The record as a key and a value, so that a script can store it in the same MSET as what it records.
local function record_with(outcome) return { key.operation, arg.fingerprint .. ' ' .. outcome } end

local function record_outcome(outcome)
  if key.operation then call('SET', key.operation, arg.fingerprint .. ' ' .. outcome, 'EX', arg.keep) end
end

local function conclude(outcome)
  record_outcome(outcome)
  return reply { outcome = outcome }
end

