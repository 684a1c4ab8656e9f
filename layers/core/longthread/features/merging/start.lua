-- Close a resource to writes, and owe its merge. See operation.lua.
--include operation.lua
--include owe.lua
if earlier_outcome then return reply { outcome = earlier_outcome } end
if call('EXISTS', key.resource) == 0 then return reply { missing = 1 } end
local under_way, target_is_merging = unpack(call('MGET', key.merging, key.target_merging))
if under_way then return reply { plan = under_way } end
if target_is_merging then error('FAULT:BEING_MERGED:The resource to merge into is itself being merged.') end
-- A forgetting or a clone must write in order to finish. A clone is in the roster alone until then.
local forgettings = call('HKEYS', key.forgotten)
for n, id in ipairs(forgettings) do forgettings[n] = job_name('forget', string.sub(id, 5)) end
local is_forgetting = table.concat(gather(forgettings, 'ZMSCORE', key.owed)) ~= ''
if is_forgetting or call('ZCARD', key.roster) ~= call('ZCARD', key.threads) then
  error('FAULT:CONTENDED:A forgetting or a clone is under way in the resource, so try again soon.')
end
if not arg.plan then return reply {} end
-- The request does the first piece itself.
owe { [job_name('merge')] = now + 30000 }
call('SET', key.merging, arg.plan)
return conclude(arg.id)
