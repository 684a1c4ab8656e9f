--include owe.lua
-- Note messages that the observer's cursor has passed. It comes back to them: see missed.py.
local function set_aside(generation, first, last, reason)
  local entry = { generation, whole(first), whole(last), reason, arg.thread_id }
  call('ZADD', key.aside, arg.now, table.concat(entry, ' '))
  owe_by(job_name('observe'), now)
end

