-- Bring forward the jobs that a step of the clock has left in the future: see clock_step.py.
--include writes.lua
apply_writes()
return reply {}
