-- Whether each string, or field of a hash, that a `Writes` batch expects is still so.
local function writes_hold()
  for n, target in ipairs(key.expected or {}) do
    local field = arg.expected_fields[n]
    local stored = field == '' and call('GET', target) or field ~= '' and call('HGET', target, field)
    if (stored or '') ~= arg.expected_values[n] then return false end
  end
  return true
end

-- Apply a `Writes` batch. Its PUTs and DROPs are gathered into one MSET and one UNLINK.
local function apply_writes()
  local words, at, puts, drops = arg.writes or {}, 1, {}, {}
  while at <= #words do
    local command, target = words[at], key.written[tonumber(words[at + 1])]
    local first, last = at + 3, at + 2 + tonumber(words[at + 2])
    if command == 'PUT' then
      push_pair(puts, target, words[first])
    elseif command == 'DROP' then
      push(drops, target)
    else
      for start = first, last, SLICE do
        call(command, target, unpack(words, start, math.min(start + SLICE - 1, last)))
      end
    end
    at = last + 1
  end
  each(drops, 'UNLINK')
  each(puts, 'MSET')
end

