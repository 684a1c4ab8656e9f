-- For each of some threads: its task, and the few messages that tell where it stopped.
--include message_lines.lua
--include current.lua
local LOOKED_AT, REQUESTS = 40, 2
local resource = fields(key.resource, 'generation')

-- Newest first: the last two requests, the last reply, and the last tool step if no reply followed it.
local function last_words(tail, high)
  local taken, counts = {}, { turn = 0, reply = 0, call = 0, result = 0 }
  for _, line in ipairs(call('ZREVRANGEBYSCORE', tail, high, '-inf', 'LIMIT', 0, LOOKED_AT)) do
    local kind = header_of(line).kind
    local is_answered = (kind == 'call' or kind == 'result') and counts.reply + counts.call > 0
    if counts[kind] and counts[kind] < (kind == 'turn' and REQUESTS or 1) and not is_answered then
      counts[kind] = counts[kind] + 1
      push(taken, line)
    end
  end
  return taken
end

local threads, items, abouts, is_private = {}, {}, get_many(key.abouts), set_of(arg.hidden_agents)
for n, name in ipairs(key.others) do
  local thread = fields(name, 'generation', 'resource_generation', 'hidden', 'agent', 'head', 'task', 'pinned_task')
  threads[n] = {}
  local is_out_of_reach = thread.hidden or is_hidden(thread, resource) or is_private[thread.agent or '']
  if thread.generation and not is_out_of_reach then
    local lines = arg.highs[n] ~= '0' and last_words(key.tails[n], arg.highs[n])
    for _, line in ipairs(lines or {}) do push(items, item_of(thread.generation, header_of(line).seq)) end
    threads[n] = flat {
      about = abouts[n], head = thread.head, task = thread.task, pinned_task = thread.pinned_task, lines = lines,
    }
  end
end
local corrected = {}
for n, by in ipairs(gather(items, 'HMGET', key.corrections)) do
  if by ~= '' then push(corrected, items[n]) end
end
return reply { threads = threads, corrected = corrected }
