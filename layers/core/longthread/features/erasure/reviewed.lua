-- End the walk through a vault, unless another change of retention has come meanwhile.
--include owe.lua
if (call('GET', key.retention_changed) or '') == arg.change then
  call('DEL', key.retention_changed)
  settle(job_name('retain'))
end
return reply {}
