-- Clear up after a write that was stopped, unless another script has meanwhile: see unfinished.py.
--include copies.lua
local thread, messages = fields(key.thread, 'generation', 'head', 'floor', 'edits', 'writes'), {}
-- Its retry may have noted the very same, and committed.
if call('GET', key.writing) ~= arg.writing or number(thread.writes) >= tonumber(arg.number) then return reply {} end
for n, ref in ipairs(arg.refs) do messages[n] = { key = key.messages[n], ref = ref, seq = tonumber(arg.seqs[n]) } end
-- If it was the thread's first write, there is no thread.
local exists = thread.generation == arg.generation
withdraw_copies(exists and thread or { generation = arg.generation }, messages)
if exists then
  -- The write may have left a hole in the tail, which is only a copy.
  raise_floor(thread, number(thread.head) + 1)
  thread.tail_changed, thread.edits = arg.now, whole(number(thread.edits) + 1)
  if arg.changes_history == '1' then thread.disturbed = thread.head end
  each(flat(thread), 'HSET', key.thread)
end
if not thread.generation then call('DEL', key.about) end
call('HDEL', key.thread, 'changing')
for _, record in ipairs(key.void_records) do call('DEL', record) end
call('DEL', key.writing)
return reply {}
