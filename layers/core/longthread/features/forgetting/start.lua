-- Record a forgetting, in one step with what it does to the memories that it names.
--include operation.lua
--include memory_transaction.lua
--include owe.lua
-- The request does the first piece itself. A model's turn may be stored up to an hour after its end.
local HEAD_START_MS, TURN_MS, REPORTS_KEPT = 30000, 3600000, 100
if earlier_outcome then return reply { outcome = earlier_outcome } end
if memories_moved() then return reply {} end
if arg.undone ~= '' then
  call('HDEL', key.forgetting, arg.undone)
  call('HDEL', key.filed, arg.undone)
end
call('HSET', key.forgetting, arg.id, arg.target)
call('HSET', key.forgotten, arg.id, arg.report)
-- So that an import leaves them out: see transfer/deleted.py.
local gone = {}
for _, member in ipairs(arg.gone) do push_pair(gone, arg.now, member) end
each(gone, 'ZADD', key.gone)
-- So that a write knows when it may bring something back: see sifter.py.
call('HSET', key.resource, 'forgot_at', arg.now)
if arg.by_model == '1' then call('HSET', key.resource, 'sift_until', whole(now + TURN_MS)) end
owe_by(job_name('forget'), now + HEAD_START_MS)

-- Ids sort by time, and end in the name of their job.
local ids = call('HKEYS', key.forgotten)
table.sort(ids)
for n = 1, #ids - REPORTS_KEPT do
  if not call('ZSCORE', key.owed, job_name('forget', string.sub(ids[n], 5))) then
    call('HDEL', key.forgotten, ids[n])
  end
end
-- Last, or a request that is sent again after a stop would not find the memories that it names.
apply_transaction(record_with(arg.id))
return conclude(arg.id)
