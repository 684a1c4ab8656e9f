-- Entries by name, by position in the index or in the order they were stored; then what they use.
--include current.lua
--include checkpoints.lua
local thread = fields(key.thread, 'generation', 'resource_generation')
if is_hidden(thread, fields(key.resource, 'generation')) then return reply { found = {}, parts = {} } end

local MOST_ENTRIES = 10000
local room, entries_left = tonumber(arg.room), MOST_ENTRIES

-- As many as there is room for, and how many of the names that has dealt with.
local function load(names)
  local fitting, done = {}, 0
  for n, size in ipairs(sizes_of(names)) do
    if size > room or entries_left == 0 then break end
    room, entries_left, done = room - size, entries_left - 1, n
    if size > 0 then push(fitting, names[n]) end
  end
  return gather(fitting, 'HMGET', key.checkpoints), done
end

local function listed()
  local members = call('ZREVRANGEBYLEX', key.checkpoint_index, '(' .. arg.high, '[' .. arg.low, 'LIMIT', 0, arg.count)
  local names, left = {}, tonumber(arg.checkpoints)
  for _, member in ipairs(members) do
    local kind, name = string.match(member, ' (%a) (%x+)$')
    push(names, name)
    if kind == 'c' then left = left - 1 end
    if left == 0 then break end
  end
  local found, done = load(names)
  local has_more = done < #members or #members == tonumber(arg.count)
  return { found = found, stopped_at = has_more and members[done] }
end

local function walked()
  local after = '(' .. arg.after
  local scored = call('ZRANGEBYSCORE', key.checkpoint_order, after, '+inf', 'WITHSCORES', 'LIMIT', 0, arg.count)
  local names, numbers = {}, {}
  for n = 1, #scored, 2 do push(names, scored[n]) end
  for n, size in ipairs(sizes_of(names)) do
    if size > 0 then push(numbers, scored[2 * n]) end
  end
  return { found = (load(names)), numbers = numbers }
end

local function parts_of(entries)
  local parts, seen = {}, {}
  while #entries > 0 do
    local names = {}
    for _, entry in ipairs(entries) do
      for name in string.gmatch(string.sub(entry, 1, (string.find(entry, '\n', 1, true))), '%x+') do
        if not seen[name] and #names < entries_left then push(names, name) end
        seen[name] = true
      end
    end
    entries = load(names)
    for _, entry in ipairs(entries) do push(parts, entry) end
  end
  return parts
end

local result
if arg.names then
  result = { found = (load(arg.names)) }
elseif arg.after then
  result = walked()
else
  result = listed()
end
result.parts = parts_of(arg.follow == '1' and result.found or {})
return reply(result)
