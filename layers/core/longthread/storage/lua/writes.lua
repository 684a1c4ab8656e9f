-- Whether each string, or field of a hash, that a `Writes` batch expects is still so.
local function writes_hold()
  for n, target in ipairs(key.expected or {}) do
    local field = arg.expected_fields[n]
    local stored = field == '' and call('GET', target) or field ~= '' and call('HGET', target, field)
    if (stored or '') ~= arg.expected_values[n] then return false end
  end
  return true
end

-- A `Writes` batch, as its commands in order, the keys that it drops, and the keys and values that it puts.
local function planned_writes()
  local words, at, commands, drops, puts = arg.writes or {}, 1, {}, {}, {}
  while at <= #words do
    local command, target = words[at], key.written[tonumber(words[at + 1])]
    local first, last = at + 3, at + 2 + tonumber(words[at + 2])
    if command == 'PUT' then
      push_pair(puts, target, words[first])
    elseif command == 'DROP' then
      push(drops, target)
    else
      push(commands, { name = command, target = target, first = first, last = last })
    end
    at = last + 1
  end
  return { commands = commands, drops = drops, puts = puts }
end

-- The batch's strings come last, in one UNLINK and one MSET. `more` are other keys and values for that MSET.
local function apply_writes(more, planned)
  local batch = planned or planned_writes()
  for _, command in ipairs(batch.commands) do
    for start = command.first, command.last, SLICE do
      call(command.name, command.target, unpack(arg.writes, start, math.min(start + SLICE - 1, command.last)))
    end
  end
  for _, word in ipairs(more or {}) do push(batch.puts, word) end
  each(batch.drops, 'UNLINK')
  each(batch.puts, 'MSET')
end

