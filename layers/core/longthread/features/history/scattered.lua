-- Stored messages of any of a resource's threads, in order, for as long as they fit in one reply.
--include message_lines.lua
local lines, bytes, is_live = {}, 0, {}
for n, message in ipairs(key.messages) do
  -- One at a time, since any of them may be large.
  local line = call('GET', message)
  local header = line and header_of(line)
  if header and is_live[header.generation] == nil then
    is_live[header.generation] = call('HEXISTS', key.live, header.generation) == 1
  end
  bytes = bytes + (header and header.size or 0)
  if bytes > tonumber(arg.bytes) and n > 1 then break end
  lines[n] = header and is_live[header.generation] and line or ''
end
return reply { lines = lines }
