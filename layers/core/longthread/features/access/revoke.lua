--include operation.lua
if earlier_outcome then return reply {} end
if not key.record then return reply { missing = 1 } end
-- For functions that still have the key in memory, which they do for far less than this day.
for _, mark in ipairs(key.revocations) do call('SET', mark, 1, 'EX', 86400) end
call('DEL', key.record)
call('ZREM', key.registry, arg.id)
if key.api_keys then call('SREM', key.api_keys, arg.id) end
if key.expiring then call('ZREM', key.expiring, arg.id) end
record_outcome('')
return reply {}
