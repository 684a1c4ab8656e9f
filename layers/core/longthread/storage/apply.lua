-- Any write that Python can plan whole: apply it once, if what it expects still holds.
--include operation.lua
--include writes.lua
if earlier_outcome then return reply { outcome = earlier_outcome } end
if not arg.outcome or not writes_hold() then return reply {} end
apply_writes(key.operation and record_with(arg.outcome))
return conclude(arg.outcome)
