-- What a caller's list of messages is compared with: see resent.py.
--include current.lua
--include message_lines.lua
local thread = fields(key.thread, 'generation', 'resource_generation', 'head')
if not thread.generation or is_hidden(thread, fields(key.resource, 'generation')) then return reply {} end

local last = call('ZREVRANGE', key.tail, 0, 0)[1]
local is_answered = last and header_of(last).kind == 'reply'
-- Most calls bring only a new turn to a thread that has its answer, and need no message read.
local count = math.max(tonumber(arg.newest), is_answered and 0 or 1)
return reply {
  head = thread.head,
  seqs = #arg.refs > 0 and gather(arg.refs, 'ZMSCORE', key.log) or {},
  -- Deleted messages, by id or by fingerprint.
  gone = #arg.marks > 0 and gather(arg.marks, 'ZMSCORE', key.thread_gone) or {},
  newest = count > 0 and call('ZREVRANGE', key.log, 0, count - 1) or {},
  requests = not is_answered and call('ZREVRANGE', key.turns, 0, tonumber(arg.requests) - 1) or {},
}
