-- The steps of a purge that must spare what a successor of the same name has stored since.
--include owe.lua
-- A new thread may have stored a message under the same id.
local dead = {}
for n, seq in ipairs(gather(arg.refs or {}, 'ZMSCORE', key.log)) do
  if seq == '' then push(dead, key.messages[n]) end
end
-- And a new resource a document.
for _, document in ipairs(key.stored or {}) do
  if call('GETRANGE', document, 0, #arg.generation - 1) == arg.generation then push(dead, document) end
end
each(dead, 'DEL')
-- Or a line of its own memories.
for _, set in ipairs(key.line_sets or {}) do
  local lines = {}
  for _, line in ipairs(call('ZRANGE', set, 0, -1)) do
    if string.find(line, '["' .. arg.generation .. ':', 1, true) then push(lines, line) end
  end
  each(lines, 'ZREM', set)
end

if arg.without_memories then
  local others = string.gsub(call('GET', key.deleting) or '', arg.without_memories .. ' %x+ ', '')
  if others == '' then
    call('DEL', key.deleting)
    call('HDEL', key.resource, 'deleting')
  else
    call('SET', key.deleting, others)
    call('HSET', key.resource, 'deleting', others)
  end
end

if arg.reschedule then
  local next_at = call('ZRANGE', key.trash, 0, 0, 'WITHSCORES')[2]
  if next_at then owe { [job_name('purge', '')] = tonumber(next_at) } else settle(job_name('purge', '')) end
end
return reply {}
