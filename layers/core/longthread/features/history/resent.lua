-- What a caller's list of messages is compared with: see resent.py.
--include current.lua
--include message_lines.lua
local thread = fields(key.thread, 'generation', 'resource_generation', 'head', 'changing')
if not thread.generation or is_hidden(thread, fields(key.resource, 'generation')) then return reply {} end

-- What is past the head is from a write that was stopped half way.
local head = number(thread.head)
local function newest(set, count) return call('ZREVRANGEBYSCORE', set, whole(head), '-inf', 'LIMIT', 0, count) end
local seqs = gather(arg.refs, 'ZMSCORE', key.log)
for n, seq in ipairs(seqs) do
  if (tonumber(seq) or 0) > head then seqs[n] = '' end
end

local last = newest(key.tail, 1)[1]
local is_answered = last and header_of(last).kind == 'reply'
-- Most calls bring only a new turn to a thread that has its answer, and need no message read.
local count = math.max(tonumber(arg.newest), is_answered and 0 or 1)
return reply {
  head = thread.head,
  seqs = seqs,
  -- Deleted messages, by id or by fingerprint.
  gone = gather(arg.marks, 'ZMSCORE', key.thread_gone),
  newest = count > 0 and newest(key.log, count) or {},
  requests = not is_answered and newest(key.turns, arg.requests) or {},
}
