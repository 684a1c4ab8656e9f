-- All of some threads but their messages, memories and working memory. While there is `arg.room` for
-- more messages, a thread that fits in it whole also names them, so that they can be fetched together.
--include operation.lua
--include current.lua
local ENOUGH_BYTES = 2000000
local resource = fields(key.resource, 'generation', 'id', 'memories_made')
local abouts, titles = get_many(key.about_keys), get_many(key.title_keys)
local times = gather(arg.threads, 'ZMSCORE', key.threads)
local found, room, bytes, message_bytes = {}, tonumber(arg.room), 0, 0
for n, name in ipairs(key.thread_keys) do
  local thread = fields(name, 'generation', 'resource_generation', 'head', 'observed', 'task', 'titled',
    'largest', 'no_documents', 'ttl_ms', 'described_at')
  found[n] = {}
  -- One whose deletion was stopped half way has left the list, and its purge does the rest.
  if thread.generation and times[n] ~= '' and not is_hidden(thread, resource) then
    local count, extractions = number(thread.head), call('HVALS', key.extracted_keys[n])
    local most_bytes = count * (tonumber(thread.largest) or ENOUGH_BYTES)
    local fits = count <= room and message_bytes + most_bytes < ENOUGH_BYTES
    if fits then message_bytes = message_bytes + most_bytes end
    room = room - count - 1
    found[n] = flat(thread, {
      resource_id = resource.id, memories_made = resource.memories_made, about = abouts[n], title = titles[n],
      active_at = times[n], extractions = extractions, refs = fits and call('ZRANGE', key.log_keys[n], 0, -1),
      working_memories = thread.no_documents and {} or call('SMEMBERS', key.thread_working_memories_keys[n]),
      has_checkpoints = call('EXISTS', key.checkpoints_keys[n]) == 1 and 1,
    })
    bytes = bytes + #abouts[n] + #(thread.task or '')
    for _, extraction in ipairs(extractions) do bytes = bytes + #extraction end
  end
  if room <= 0 or bytes + message_bytes > ENOUGH_BYTES then break end
end
return reply { threads = found, repeated = earlier_outcome }
