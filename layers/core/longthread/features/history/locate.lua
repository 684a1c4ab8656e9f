-- Find what a write would remove.
--include operation.lua
--include begun_write.lua
local thread = fields(key.thread, 'generation', 'edits', 'head', 'writes')
require_finished(thread)
if earlier_outcome then return reply { outcome = earlier_outcome } end

local removed = {}
if arg.last then
  removed = call('ZREVRANGE', key.log, 0, 0, 'WITHSCORES')
elseif arg.after then
  local seq = call('ZSCORE', key.log, arg.after)
  if not seq then return reply { missing = arg.after } end
  local count = call('ZCOUNT', key.log, '(' .. seq, '+inf')
  if count > tonumber(arg.most) then return reply { too_many = count } end
  removed = call('ZRANGEBYSCORE', key.log, '(' .. seq, '+inf', 'WITHSCORES')
elseif arg.until_ms then
  for _, dated in ipairs(call('ZRANGEBYSCORE', key.dates, '-inf', arg.until_ms, 'LIMIT', 0, arg.most)) do
    local seq, ref = string.match(dated, '^(%d+) (%x+)')
    push_pair(removed, ref, seq)
  end
elseif arg.refs then
  for n, seq in ipairs(gather(arg.refs, 'ZMSCORE', key.log)) do
    if seq == '' then return reply { missing = arg.refs[n] } end
    push_pair(removed, arg.refs[n], seq)
  end
end

return reply {
  state = (thread.generation or '') .. ' ' .. (thread.edits or 0),
  head = thread.head or 0,
  removed = removed,
}
