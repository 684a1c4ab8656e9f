-- Opens every script: names its keys and arguments, and checks the database's format.
local call = redis.call
-- As many values as surely fit Lua's stack.
local SLICE = 2000

-- A layout reads "thread tail messages*3": a name for one value, or for a list of so many.
local function by_name(values, layout, at)
  local found = {}
  for name, count in string.gmatch(layout, '([^ *]+)%*?(%d*)') do
    if count == '' then
      found[name], at = values[at], at + 1
    else
      local size = tonumber(count)
      local list = { unpack(values, at, at + math.min(size, SLICE) - 1) }
      for n = SLICE + 1, size do list[n] = values[at + n - 1] end
      found[name], at = list, at + size
    end
  end
  return found
end

local key, arg = by_name(KEYS, ARGV[1], 1), by_name(ARGV, ARGV[2], 3)
local now = tonumber(arg.now)

local function push(list, first, ...)
  list[#list + 1] = first
  for n = 1, select('#', ...) do list[#list + 1] = (select(n, ...)) end
end

local function push_pair(list, first, second)
  local length = #list
  list[length + 1], list[length + 2] = first, second
end

local function set_of(list)
  local set = {}
  for _, value in ipairs(list) do set[value] = true end
  return set
end

-- Lua would print a large number with an exponent. gopher-lua does not format a string as a number.
local function whole(value) return string.format('%.0f', tonumber(value)) end

-- The names and values of a table or two in turn, without those that are false.
local function flat(map, more)
  local list = more and flat(more) or {}
  for name, value in pairs(map) do
    if value then push_pair(list, name, value) end
  end
  return list
end

-- What the check of the format has found, if this script was asked to make it.
local database_is
local function reply(map, more)
  local list = flat(map, more)
  if database_is then push_pair(list, 'database_is', database_is) end
  return list
end

-- A script that reads copies of messages or memories also asks for their owner's `changing`. No script runs
-- beside a write, so if that is set the write was stopped, and the copies must be cleared up first: see redis.py.
local function fields(hash, ...)
  local names, found = { ... }, {}
  for n, value in ipairs(call('HMGET', hash, ...)) do found[names[n]] = value or nil end
  if found.changing == '1' then error('UNFINISHED:' .. (string.find(hash, '^lt:t:') and 'messages' or 'memories')) end
  found.changing = nil
  return found
end

local function require_settled(owner) fields(owner, 'changing') end

local function number(value) return tonumber(value or 0) end

-- Run a variadic command in slices. An empty list runs nothing.
local function each(list, command, target)
  local results = {}
  for first = 1, #list, SLICE do
    local last = math.min(first + SLICE - 1, #list)
    if target then
      results[#results + 1] = call(command, target, unpack(list, first, last))
    else
      results[#results + 1] = call(command, unpack(list, first, last))
    end
  end
  return results
end

-- The values that such a command answers, with '' for those that are absent.
local function gather(list, command, target)
  local slices = each(list, command, target)
  local values = slices[1] or {}
  for n = 2, #slices do
    for at, value in ipairs(slices[n]) do values[(n - 1) * SLICE + at] = value end
  end
  for n = 1, #values do values[n] = values[n] or '' end
  return values
end

local function get_many(keys) return gather(keys, 'MGET') end

-- See key_check.py.
if (key.callers_record and call('EXISTS', key.callers_record) == 0)
  or (key.callers_revocation and call('EXISTS', key.callers_revocation) == 1) then
  error('FAULT:UNAUTHORIZED:The key has been revoked.')
end

-- See format_check.py.
if key.database_format then
  local stored, own = number(call('GET', key.database_format) or 0), tonumber(arg.own_format)
  if stored > own then return reply { newer_format = stored } end
  if stored > 0 and stored < own then return reply { outdated_format = 'database' } end
  -- A read-only script leaves this to the next.
  if stored == 0 then redis.pcall('SET', key.database_format, arg.own_format) end
  database_is = call('EXISTS', key.database_migration) == 1 and 'migrating' or 'current'
end
if database_is ~= 'current' and key.checked_agents and call('EXISTS', unpack(key.checked_agents)) == 1 then
  return reply { outdated_format = 'vault' }
end
if database_is ~= 'current' and key.checked_resource then
  local checked = fields(key.checked_resource, 'generation', 'format', 'usable_until')
  if checked.generation and checked.format ~= arg.own_format and now >= number(checked.usable_until) then
    return reply { outdated_format = 'resource' }
  end
end

