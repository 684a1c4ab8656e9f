--include operation.lua
--include creation.lua
--include description.lua
if earlier_outcome then return reply {} end
if call('EXISTS', key.thread) == 1 then return reply { exists = 1 } end
create_missing_only(true)
follow_description()
record_outcome('')
return reply {}
