-- Claiming a job and releasing it. A job's own scripts may do either, to save a request.
-- A carryover is stored as `retry_at state`.
--include owe.lua
local NEWEST, MOST = 20, 10000

-- Answers nothing if the job is not ours to do. The values of the keys in `also_read` follow, since
-- they cost no command of their own.
local function claim(also_read)
  -- The hint has lapsed if the resource has been served since; schedule.py says why.
  if arg.is_crowded == '1' then
    local served_at = call('HGET', key.resource, 'served_' .. arg.queue)
    if served_at and tonumber(served_at) > tonumber(arg.sent_at) then return end
  end

  local due = call('ZREVRANGEBYSCORE', key.owed, arg.now, '-inf', 'WITHSCORES', 'LIMIT', 0, 2)
  local owed_at = due[1] == arg.job and due[2] or call('ZSCORE', key.owed, arg.job)
  if not owed_at then
    call('ZREM', (due_keys(arg.job)), arg.job)
    return
  end

  local stored = call('MGET', key.lease, key.carryover, unpack(also_read))
  local retry_at, carryover = string.match(stored[2] or '', '^(%d+) (.*)$')
  local ready_at = arg.is_for_request == '1' and now or math.max(tonumber(owed_at), number(retry_at))
  if ready_at > now then return tell_sweep { [arg.job] = ready_at } end

  -- The lease may be ours already, if the reply to this request was lost.
  if stored[1] and stored[1] ~= arg.token then return end
  call('SET', key.lease, arg.token, 'PX', arg.lease_ms)
  -- Whatever the request leaves undone is then due as soon as it lets go.
  if arg.is_for_request == '1' then owe_by(arg.job, now) end
  return { claimed = 1, owed_at = owed_at, carryover = carryover, is_alone = #due == 2 and 1 }, unpack(stored, 3)
end

local function releasing_resource() return fields(key.resource, 'generation', 'failed_job') end

-- `lease` is what `key.lease` holds, and `resource` comes from `releasing_resource`.
local function release(lease, resource)
  if lease ~= arg.token then return false end
  call('DEL', key.lease, key.carryover)
  if arg.carryover ~= '' then
    call('SET', key.carryover, arg.retry_at .. ' ' .. arg.carryover, 'EX', 86400)
    if tonumber(arg.retry_at) > now and call('ZSCORE', key.owed, arg.job) then
      tell_sweep { [arg.job] = arg.retry_at }
    end
  end
  if arg.error ~= '' and resource.generation then
    call('HSET', key.resource, 'failed_job', arg.job, 'last_error', arg.error)
  elseif resource.failed_job == arg.job then
    call('HDEL', key.resource, 'failed_job', 'last_error')
  end
  return true
end

-- The resource's jobs to hint after a release. What this piece set going is among the newest. All
-- are needed only if older hints are to lapse.
local function due_next(resource)
  local is_crowded = arg.is_crowded == '1'
  local due = call('ZREVRANGEBYSCORE', key.owed, arg.now, '-inf', 'LIMIT', 0, is_crowded and MOST or NEWEST)
  if #due == NEWEST and tonumber(call('ZSCORE', key.owed, arg.job) or now + 1) <= now then push(due, arg.job) end
  if is_crowded and #due > 0 and resource.generation then
    call('HSET', key.resource, 'served_' .. arg.queue, arg.now)
  end
  return due
end

