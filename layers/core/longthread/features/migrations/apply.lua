--include writes.lua
apply_writes()
return reply {}
