-- Owed work stands twice: by resource, which is the truth, and by queue and shard, for the sweep.
-- Beside each shard's list is the time before which the sweep need not look at it, so whatever
-- makes a job due sooner must reset that. The writer's own time follows, to show a clock's step.
local function job_name(kind, thread)
  return kind .. ':' .. arg.vault .. ':' .. arg.resource .. ':' .. (thread or arg.thread)
end

local function due_keys(job)
  local kind = string.match(job, '^%a+')
  if kind == 'observe' or kind == 'extract' or kind == 'reflect' then return key.due_model, key.sweep_model_at end
  return key.due_index, key.sweep_index_at
end

-- `times` maps a job's name to when it is due. Answers how many were not owed before.
local function note_owed(times)
  local entries = {}
  for job, at in pairs(times) do push_pair(entries, whole(at), job) end
  return #entries > 0 and call('ZADD', key.owed, unpack(entries)) or 0
end

-- Given `puts`, strings to store are pushed on that, so that the caller's one MSET carries them.
local function tell_sweep(times, puts)
  local entries, resets = {}, puts or {}
  for job, at in pairs(times) do
    local due, sweep_at = due_keys(job)
    if not entries[due] then
      entries[due] = {}
      push_pair(resets, sweep_at, '0 ' .. arg.now)
    end
    push_pair(entries[due], whole(at), job)
  end
  for due, listed in pairs(entries) do each(listed, 'ZADD', due) end
  if not puts then each(resets, 'MSET') end
end

-- A script may be stopped at any point. So the sweep hears of a job first and forgets it last: it drops
-- a job that is not owed, but would never find one that it lacks.
local function owe(times)
  tell_sweep(times)
  note_owed(times)
end

-- At that time, unless it is owed sooner.
local function owe_by(job, at)
  local due, sweep_at = due_keys(job)
  if call('ZADD', due, 'LT', 'CH', whole(at), job) == 1 then call('SET', sweep_at, '0 ' .. arg.now) end
  call('ZADD', key.owed, 'LT', whole(at), job)
end

local function settle(job)
  call('ZREM', key.owed, job)
  call('ZREM', (due_keys(job)), job)
end

