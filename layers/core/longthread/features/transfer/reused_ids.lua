-- What a thread holds, or has deleted, under some ids: see reused_ids.py.
local HEADER_BYTES = 400
local thread = fields(key.thread, 'generation', 'edits')
if not thread.generation then return reply {} end

local starts = {}
for n, seq in ipairs(gather(arg.refs, 'ZMSCORE', key.log)) do
  -- Only as far as a header reaches, and then only the header, which is whole characters.
  local start = seq ~= '' and call('GETRANGE', key.messages[n], 0, HEADER_BYTES) or ''
  starts[n] = string.match(start, '^[^{]*')
end
return reply {
  starts = starts,
  edits = thread.edits or '0',
  deleted_refs = gather(arg.refs, 'ZMSCORE', key.thread_gone),
  deleted_words = gather(arg.words, 'ZMSCORE', key.thread_gone),
}
