-- Some working memories with their histories, as far as one reply holds.
local REPLY_BYTES = 1000000
local found, bytes = {}, 0
for n, document in ipairs(key.documents) do
  local stored = fields(document, 'value', 'revision', 'agent')
  stored.history = call('LRANGE', key.histories[n], 0, -1)
  found[n] = flat(stored)
  bytes = bytes + #table.concat(stored.history)
  if bytes > REPLY_BYTES then break end
end
return reply { documents = found }
