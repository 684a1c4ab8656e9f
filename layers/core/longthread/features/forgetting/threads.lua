-- What describes each of some threads, with the messages of the short ones, as far as one reply holds.
-- Given one thread's description as `old`, change that instead, if it is still so.
--include current.lua
--include writes.lua
local SHORT_THREAD_BYTES, REPLY_BYTES = 200000, 1000000
local resource, found, bytes = fields(key.resource, 'generation'), {}, 0

local function description(n, thread)
  local values, extractions = get_many { key.abouts[n], key.titles[n] }, call('HVALS', key.extractions[n])
  table.sort(extractions)
  push(values, thread.task or '', thread.pinned_task or '', unpack(extractions))
  return values
end

for n, hash in ipairs(key.hashes) do
  local thread = fields(hash, 'generation', 'resource_generation', 'task', 'pinned_task', 'floor', 'tail_added',
    'trimmed_at', 'no_documents')
  if thread.resource_generation == CLONING then
    found[n] = reply { cloning = 1 }
  elseif not thread.generation or is_hidden(thread, resource) then
    found[n] = {}
  elseif arg.old then
    if table.concat(description(n, thread), '\n') ~= arg.old then return reply {} end
    apply_writes()
    -- The background model may be at work on the old task or values, and would write them back.
    call('HINCRBY', hash, 'withdrawals', 1)
    return reply { committed = 1 }
  else
    local values = description(n, thread)
    local is_short = number(thread.floor) == 0 and not thread.trimmed_at
      and number(thread.tail_added) <= SHORT_THREAD_BYTES
    found[n] = reply {
      values = values,
      working_memories = not thread.no_documents and call('SMEMBERS', key.working_memory_sets[n]),
      has_checkpoints = call('EXISTS', key.checkpoint_hashes[n]),
      lines = is_short and call('ZRANGE', key.tails[n], 0, -1),
    }
    bytes = bytes + #table.concat(values) + (is_short and number(thread.tail_added) or 0)
    if bytes > REPLY_BYTES then break end
  end
end
return reply { threads = found }
