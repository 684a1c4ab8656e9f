--include operation.lua
--include creation.lua
--include description.lua
if earlier_outcome then return reply {} end
local thread = fields(key.thread, 'generation', 'claim')
if thread.generation and thread.claim ~= key.operation then return reply { exists = 1 } end
create_missing_only(true, key.operation)
follow_description()
record_outcome('')
return reply {}
