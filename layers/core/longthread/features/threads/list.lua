-- What a list shows of some threads, as far as one reply holds. `key.strings` has four for each thread.
local AT_ONCE, found, bytes = 100, {}, 0
for first = 1, #key.hashes, AT_ONCE do
  local last = math.min(first + AT_ONCE - 1, #key.hashes)
  local strings = call('MGET', unpack(key.strings, 4 * first - 3, 4 * last))
  -- A thread whose first write was stopped half way is listed, but has no hash.
  local all_exist = call('EXISTS', unpack(key.hashes, first, last)) == last - first + 1
  for n = first, last do
    local about, title, opening, task = unpack(strings, 4 * (n - first) + 1, 4 * (n - first) + 4)
    if task == '1' then task = call('HGET', key.hashes[n], 'task') end
    local exists = all_exist or call('EXISTS', key.hashes[n]) == 1
    found[n] = flat { about = exists and about, title = title, opening = opening, task = task }
    bytes = bytes + #table.concat(found[n])
    if bytes > tonumber(arg.bytes) then return reply { threads = found } end
  end
end
return reply { threads = found }
