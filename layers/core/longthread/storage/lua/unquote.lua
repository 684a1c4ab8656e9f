--include owe.lua
-- Stored results of our own tools may quote what was just deleted: see forgetting/quotations.py.
local function owe_unquoting()
  if call('EXISTS', key.quoting) == 0 then return end
  call('HINCRBY', key.resource, 'deletions', 1)
  owe_by(job_name('unquote', ''), now)
end
