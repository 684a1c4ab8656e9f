-- As many strings as fit in one reply. A batch is read whole before it is measured, so batches are small.
local BATCH, MOST_BYTES, ENOUGH_BYTES = 100, 4000000, 1500000
local values, bytes = {}, 0
for first = 1, #key.read, BATCH do
  for _, value in ipairs(get_many { unpack(key.read, first, math.min(first + BATCH - 1, #key.read)) }) do
    bytes = bytes + #value
    if bytes > MOST_BYTES and #values > 0 then break end
    values[#values + 1] = value
  end
  if bytes > ENOUGH_BYTES then break end
end
return reply { values = values }
