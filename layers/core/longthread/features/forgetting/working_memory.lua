-- Some working memories with their histories, as far as one reply holds.
-- Given one's value as `old`, change that instead, if it is still so.
--include writes.lua
local REPLY_BYTES = 1000000
local found, bytes = {}, 0
for n, document in ipairs(key.documents) do
  local stored = fields(document, 'value', 'revision', 'agent')
  if arg.old then
    if stored.value ~= arg.old or stored.revision ~= arg.revision then return reply {} end
    apply_writes()
    return reply { committed = 1 }
  end
  stored.history = call('LRANGE', key.histories[n], 0, -1)
  found[n] = reply(stored)
  bytes = bytes + #table.concat(stored.history)
  if bytes > REPLY_BYTES then break end
end
return reply { documents = found }
