-- What describes each of some threads, with the messages of the short ones, as far as one reply holds.
--include current.lua
local SHORT_THREAD_BYTES, REPLY_BYTES = 200000, 1000000
local resource, found, bytes = fields(key.resource, 'generation'), {}, 0

for n, hash in ipairs(key.hashes) do
  local thread = fields(hash, 'generation', 'resource_generation', 'task', 'pinned_task', 'floor', 'tail_added',
    'trimmed_at', 'no_documents')
  if thread.resource_generation == CLONING then
    found[n] = flat { cloning = 1 }
  elseif not thread.generation or is_hidden(thread, resource) then
    found[n] = {}
  else
    local values = get_many { key.abouts[n], key.titles[n] }
    push(values, thread.task or '', thread.pinned_task or '', unpack(call('HVALS', key.extractions[n])))
    local is_short = number(thread.floor) == 0 and not thread.trimmed_at
      and number(thread.tail_added) <= SHORT_THREAD_BYTES
    found[n] = flat {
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
