-- An entry's size stands beside it, so that a script can weigh it without reading it. 0 if absent.
local function sizes_of(names)
  local size_fields = {}
  for n, name in ipairs(names) do size_fields[n] = '#' .. name end
  local sizes = gather(size_fields, 'HMGET', key.checkpoints)
  for n, size in ipairs(sizes) do sizes[n] = size == '' and 0 or tonumber(size) end
  return sizes
end

