-- Stored messages in the order asked, for as long as they fit in one reply.
--include message_lines.lua
--include current.lua
local thread = fields(key.thread, 'generation', 'resource_generation', 'largest', 'head', 'changing')
-- A batch is read whole before it is measured, so it must stay small even if all in it are large.
local BATCH = math.max(1, math.min(50, math.floor(1000000 / math.max(number(thread.largest), 1))))
local generation = not is_hidden(thread, fields(key.resource, 'generation')) and thread.generation
local lines, bytes = {}, 0
for first = 1, #key.messages, BATCH do
  local keys = { unpack(key.messages, first, math.min(first + BATCH - 1, #key.messages)) }
  for _, line in ipairs(get_many(keys)) do
    local header = line ~= '' and header_of(line)
    -- One past the head is from a write that was stopped half way.
    local is_live = header and header.generation == generation and header.seq <= number(thread.head)
    bytes = bytes + (is_live and header.size or 0)
    if bytes > tonumber(arg.bytes) and #lines > 0 then return reply { lines = lines } end
    lines[#lines + 1] = is_live and line or ''
  end
end
return reply { lines = lines }
