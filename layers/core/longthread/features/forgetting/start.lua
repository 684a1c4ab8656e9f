-- Record a forgetting, in one step with what it does to the memories that it names.
--include operation.lua
--include memory_transaction.lua
--include owe.lua
local TURN_SECONDS, KEPT_FOR_A_TURN = 3600, 10
if earlier_outcome then return reply { outcome = earlier_outcome } end
if memories_moved() then return reply {} end
apply_transaction()
call('HSET', key.forgetting, arg.id, arg.work)
call('HSET', key.forgotten, arg.id, arg.report)
-- The model's turn is not stored yet, and holds what the model looked up: see running_turn.py.
if arg.facts ~= '' then
  call('LPUSH', key.just_forgotten, arg.facts)
  call('LTRIM', key.just_forgotten, 0, KEPT_FOR_A_TURN - 1)
  call('EXPIRE', key.just_forgotten, TURN_SECONDS)
end
owe_by(job_name('forget', ''), now)
return conclude(arg.id)
