-- Answer whether a thread is hidden while its memories have yet to follow, and apply a batch of that.
-- `hiding` counts the changes since they last had, so that a walk for an earlier change stops.
--include memory_transaction.lua
--include owe.lua
--include quotations.lua
local thread = fields(key.thread, 'generation', 'hidden', 'hiding')
local change = thread.hiding and thread.generation .. ' ' .. thread.hiding .. ' ' .. (thread.hidden or '')
if arg.change and arg.change ~= change then return reply {} end
if arg.transaction then
  if memories_moved() then return reply { moved = 1 } end
  apply_transaction()
elseif arg.change or not change then
  -- Only now, since a quoted memory is known to be hidden by its mark.
  if change then owe_unquoting() end
  call('HDEL', key.thread, 'hiding')
  settle(job_name('hide'))
end
if not change or arg.change then return reply { change = change } end
return reply {
  change = change, hidden = thread.hidden, about = call('GET', key.about), resource = call('HGET', key.resource, 'id'),
}
