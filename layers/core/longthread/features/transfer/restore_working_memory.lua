-- Store a working memory with its history, unless the agent has one there.
--include operation.lua
--include creation.lua
--include working_memory.lua
if earlier_outcome then return reply { outcome = earlier_outcome } end
if arg.within and call('HEXISTS', key.live, arg.within) == 0 then error('FAULT:NOT_FOUND') end
local is_of_thread = arg.scope == 'thread'
require_writable(is_of_thread and fields(key.thread, 'generation', 'resource_generation') or nil)
local current = fields(key.document, 'value', 'revision')
local added = (current.value or '') == '' and 1 or 0
if added == 1 then
  create_missing_only(is_of_thread)
  local revision = whole(math.max(tonumber(arg.revision), number(current.revision) + 1))
  register_document(is_of_thread)
  call('HSET', key.document, 'value', arg.value, 'revision', revision, 'agent', arg.agent_id)
  call('RPUSH', key.revisions, revision .. ' ' .. arg.at .. ' ' .. arg.value, unpack(arg.earlier))
elseif current.value == arg.value and #arg.earlier > 1 and call('LINDEX', key.revisions, -1) == arg.earlier[1] then
  -- The rest of a history that an export has split. With another value it is another document, which a merge combines.
  added = 1
  call('RPUSH', key.revisions, unpack(arg.earlier, 2))
end
if added == 1 then call('LTRIM', key.revisions, 0, arg.kept - 1) end
record_outcome(added)
return reply { outcome = added }
