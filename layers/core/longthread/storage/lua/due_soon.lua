-- The resource's jobs that fall due soon. Among them are index jobs that wait: see catching_up.py.
local function due_soon()
  return call('ZRANGEBYSCORE', key.owed, '(' .. arg.now, whole(now + tonumber(arg.wait_ms)), 'LIMIT', 0, 100)
end

