-- What retire.lua must be told, since a script cannot touch keys that it was not given.
--include operation.lua
--include begun_write.lua
local is_thread = arg.thread ~= ''
-- The purge finds messages through the log, which a write that was stopped may not have reached.
if is_thread then require_finished(fields(key.thread, 'writes')) end
return reply {
  repeated = earlier_outcome and 1,
  generation = call('HGET', is_thread and key.thread or key.resource, 'generation'),
  working_memories = call('SMEMBERS', is_thread and key.thread_working_memories or key.working_memories),
  api_keys = is_thread and {} or call('SMEMBERS', key.api_keys),
}
