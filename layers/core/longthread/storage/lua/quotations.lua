-- Stored results of our own tools quote messages, memories and titles: see forgetting/quotations.py.
--include owe.lua

-- For a write of messages: those of them that hold such results, and what they quote.
local function note_quotations()
  local quoting, quoted = {}, {}
  for _, ref in ipairs(arg.quoting) do push_pair(quoting, '0', arg.thread .. ' ' .. ref) end
  for _, mark in ipairs(arg.quoted) do push_pair(quoted, '0', mark) end
  each(quoting, 'ZADD', key.quoting)
  each(quoted, 'ZADD', key.quoted)
end

-- Have the results follow a deletion or a hiding, unless it is only of these `marks` and none of them is
-- quoted. Answers whether there is work to do.
local function owe_unquoting(marks, at)
  call('HINCRBY', key.resource, 'deletions', 1)
  if marks and table.concat(gather(marks, 'ZMSCORE', key.quoted)) == '' then return false end
  if call('EXISTS', key.quoting) == 0 then return false end
  owe_by(job_name('unquote', ''), at or now)
  return true
end

