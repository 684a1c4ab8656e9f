-- A write is recorded by the script that makes it, and looked for before anything else.
local recorded, is_merging
if key.operation then
  local stored = call('MGET', key.operation, key.merging or key.operation)
  recorded = stored[1]
  if key.merging then is_merging = stored[2] end
end
-- A resource that is being merged into another takes no write, which could be left behind.
if is_merging and not recorded and not arg.despite_merge then error('FAULT:BEING_MERGED') end
local earlier_outcome
if recorded then
  local fingerprint, outcome = string.match(recorded, '^(%S+) (.*)$')
  if fingerprint ~= arg.fingerprint then return reply { key_reused = 1 } end
  earlier_outcome = outcome
end

local function record_outcome(outcome)
  if key.operation then call('SET', key.operation, arg.fingerprint .. ' ' .. outcome, 'EX', arg.keep) end
end

local function conclude(outcome)
  record_outcome(outcome)
  return reply { outcome = outcome }
end

