--include message_lines.lua

-- The seqs of those cuts at which the log has no message.
local function gone_from(log, cuts)
  local gone = {}
  for seq in string.gmatch(cuts, ' (%d+),') do
    if call('ZCOUNT', log, seq, seq) == 0 then push(gone, tonumber(seq)) end
  end
  return gone
end

local found = {}
for n, thread in ipairs(key.listed) do
  local state, count = fields(thread, 'observed', 'cuts', 'head'), call('ZCARD', key.logs[n])
  local last, cuts = call('ZREVRANGE', key.tails[n], 0, 0)[1], state.cuts or ''
  -- A thread that has all its seqs can lack only the message of a cut that was made for input.
  local doubtful = count < number(state.head) and cuts or string.match(cuts, ' %S+$') or ''
  found[n] = {
    count, number(state.observed), last and header_of(last).created_at or '', cuts, gone_from(key.logs[n], doubtful),
  }
end
return reply { threads = found }
