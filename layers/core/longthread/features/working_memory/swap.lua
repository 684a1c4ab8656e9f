-- Compare and set. A conflict answers the current document, so that a retry is one request.
--include operation.lua
--include creation.lua
--include working_memory.lua
if earlier_outcome then return reply { outcome = earlier_outcome } end

local signature = key.operation .. ' ' .. arg.fingerprint .. '='
local current, unrecorded, stopped_outcome = document_to_change(key.document, signature)
if stopped_outcome then return conclude(stopped_outcome) end

-- Background work must not bring back a thread or resource that was deleted under it.
if arg.within and call('HEXISTS', key.live, arg.within) == 0 then return reply { gone = 1 } end
if arg.leaves_thread and call('HGET', key.thread, 'hidden') then return reply { hidden = 1 } end

-- The value is compared too: revisions start again when a resource is erased.
if number(tonumber(current[2])) ~= tonumber(arg.revision) or current[1] ~= arg.old then
  return reply { current = current }
end

local is_changed = arg.new ~= arg.old or arg.origins ~= (current[4] or '')
local revision = is_changed and whole(arg.revision + 1) or arg.revision
local outcome = revision .. ' ' .. arg.scope .. ' ' .. arg.attempt
if is_changed then
  create_missing_only(arg.scope == 'thread')
  if arg.revision == '0' then register_document(arg.scope == 'thread') end
  -- First, since the retry of a change that was stored only records it.
  if arg.new == '' then call('DEL', key.revisions) end
  call('HSET', key.document, 'value', arg.new, 'revision', revision, 'removals', arg.removals, 'agent', arg.agent_id,
    'origins', arg.origins, 'unrecorded', unrecorded .. signature .. outcome .. ';')
  local logged = arg.new == '' and 0 or call('LPUSH', key.revisions, revision .. ' ' .. arg.at .. ' ' .. arg.new)
  if logged > tonumber(arg.kept) then call('LTRIM', key.revisions, 0, arg.kept - 1) end
  -- A model that was up to date knows the result of its own change.
  if arg.shown and call('HGET', key.pins, arg.shown) == arg.seen then call('HSET', key.pins, arg.shown, revision) end
end
record_outcome(outcome)
if is_changed then call('HSET', key.document, 'unrecorded', unrecorded) end
return reply { outcome = outcome }
