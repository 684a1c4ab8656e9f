-- Store the corrections that a turn has borne out, and settle the job unless more was said since.
--include operation.lua
--include unchanged.lua
--include memory_transaction.lua
--include owe.lua
if earlier_outcome then return reply {} end
local thread = fields(key.thread, 'generation', 'head', 'disputed')
if thread.generation ~= arg.generation or not sources_unchanged() then return reply { stale = 1 } end
if memories_moved() then return reply { moved = 1 } end

apply_transaction()
if number(thread.head) == tonumber(arg.head) then
  if thread.disputed == arg.settled then call('HDEL', key.thread, 'disputed') end
  settle(job_name('vouch'))
end
record_outcome('')
return reply {}
