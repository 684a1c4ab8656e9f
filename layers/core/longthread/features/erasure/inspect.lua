-- What retire.lua must be told, since a script cannot touch keys that it was not given.
--include operation.lua
local is_thread = arg.thread ~= ''
return reply {
  repeated = earlier_outcome and 1,
  generation = call('HGET', is_thread and key.thread or key.resource, 'generation'),
  working_memories = call('SMEMBERS', is_thread and key.thread_working_memories or key.working_memories),
  api_keys = is_thread and {} or call('SMEMBERS', key.api_keys),
}
