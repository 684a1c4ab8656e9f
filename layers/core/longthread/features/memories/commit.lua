--include memory_transaction.lua
if memories_moved() then return reply { moved = 1 } end
apply_transaction()
return reply {}
