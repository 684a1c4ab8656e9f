-- Open a resource to writes again, with all that it had.
--include owe.lua
if (call('GET', key.merging) or '') == arg.plan then
  call('DEL', key.merging)
  settle(job_name('merge'))
end
return reply {}
