-- Store entries, unless they use a part that is not there or would pass the thread's limit.
--include operation.lua
--include creation.lua
--include checkpoints.lua
if earlier_outcome then return reply { outcome = earlier_outcome } end

local missing = {}
for n, size in ipairs(sizes_of(arg.needed)) do
  if size == 0 then push(missing, arg.needed[n]) end
end
if #missing > 0 then return reply { missing = missing } end

local totals = fields(key.checkpoints, 'bytes', 'made')
local bytes, made, values, numbers = number(totals.bytes), number(totals.made), {}, {}
for n, size in ipairs(sizes_of(arg.names)) do
  if size == 0 or arg.replaces[n] == '1' then
    bytes, made = bytes - size + tonumber(arg.sizes[n]), made + 1
    push(values, arg.names[n], arg.stored[n], '#' .. arg.names[n], arg.sizes[n])
    push_pair(numbers, whole(made), arg.names[n])
  end
end
if bytes > tonumber(arg.most_bytes) then return reply { too_large = whole(bytes) } end
local listings = {}
for _, member in ipairs(arg.listings) do push_pair(listings, 0, member) end
push(values, 'bytes', whole(bytes), 'made', whole(made))

create_missing_only(true)
-- In this order, a script that was stopped half way is completed by its retry.
each(numbers, 'ZADD', key.checkpoint_order)
each(values, 'HSET', key.checkpoints)
each(listings, 'ZADD', key.checkpoint_index)
return conclude(whole(#numbers / 2))
