-- What the background model's jobs need to know of a thread or, with no thread, of a resource.
--include best_lines.lua
--include current.lua
-- Of each set of lines. It is reached only where memories are thousands of characters long.
local BYTES_READ, EVERY_LINE = 500000, 10000
local resource = fields(key.resource, 'generation', 'id', 'agent', 'reflect_on_all', 'reflect_now',
  'memories_made', 'memories_version', 'plans_checked', 'has_long_lines', 'fresh_tokens', 'credit', 'voice',
  'day', 'day_tokens', 'deleting', 'changing')
local found = fields(key.thread, 'generation', 'agent', 'head', 'observed', 'extracted', 'updated_at', 'task',
  'resource_generation', 'withdrawals', 'again_observed', 'again_until', 'again_before', 'hidden', 'disputed')
if is_hidden(found, resource) then return reply {} end
if arg.thread == '' then found = resource end
if not found.generation or found.hidden then return reply { hidden = found.hidden } end

for _, name in ipairs { 'voice', 'day', 'day_tokens', 'deleting' } do found[name] = resource[name] end
found.resource_id = resource.id
found.settings = call('HGET', key.agents, found.agent or '')
if arg.kind == 'observe' or arg.thread == '' then
  found.resource_active = best_lines(key.resource_active, resource, EVERY_LINE, BYTES_READ)
end
if arg.thread == '' then
  found.fresh = call('ZRANGE', key.fresh, 0, arg.count - 1)
  found.unprofiled = call('ZRANGE', key.unprofiled, 0, arg.count - 1)
  found.skills = call('ZRANGE', key.skills, 0, -1)
else
  found.about = call('GET', key.about)
  found.active = best_lines(key.thread_active, resource, tonumber(arg.count), BYTES_READ)
end
if arg.kind == 'observe' then
  local aside = call('ZREVRANGE', key.aside, 0, SLICE - 1, 'WITHSCORES')
  found.missed = {}
  for n = 1, #aside, 2 do
    local generation, reason = string.match(aside[n], '^(%S+) %d+ %d+ (%S+)')
    if generation == found.generation and reason ~= 'not_indexed' then
      push_pair(found.missed, aside[n], aside[n + 1])
    end
  end
end
return reply(found)
