-- Format 1 could leave a piece of a picture in the tail's preview of a large tool result. A line that
-- ends at its tilde has the message read whole.
local PICTURE_CHARACTERS = 1000
local function holds_picture(line)
  for run in string.gmatch(line, '[%w+/]+') do
    if #run >= PICTURE_CHARACTERS then return true end
  end
end

for _, line in ipairs(call('ZRANGE', key.tail, 0, -1)) do
  local header, seq = string.match(line, '^(%x+ (%d+) %S+ %S+ %S+ %l+ %d+ %d+ ~){')
  if header and holds_picture(line) then
    call('ZADD', key.tail, seq, header)
    call('ZREM', key.tail, line)
  end
end
return reply {}
