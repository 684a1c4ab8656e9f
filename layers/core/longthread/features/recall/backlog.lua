-- Claim an index job, and read what it owes a thread or, with no thread, a resource's memories.
--include lease.lua
local MOST_LINES = 20
local found, embedder, about = claim { key.embedder, key.about }
if not found then return reply {} end
found.embedder, found.about = embedder, about

local subject = fields(arg.thread == '' and key.resource or key.thread,
  'generation', 'indexed', 'indexed_part', 'has_unindexed', 'head', 'floor', 'dirtied', 'cleaned', 'changing')
if not subject.generation then return reply(found) end

local low, high = '[' .. subject.generation .. ':', '(' .. subject.generation .. ';'
local is_clean = arg.thread ~= '' and subject.cleaned == (subject.dirtied or '0')
found.dirty = is_clean and {} or call('ZRANGEBYLEX', key.dirty, low, high, 'LIMIT', 0, arg.count)
if arg.thread ~= '' then
  found.refs = {}
  for _, item in ipairs(found.dirty) do
    local seq = tonumber((string.match(item, '%d+$')))
    push(found.refs, call('ZRANGEBYSCORE', key.log, seq, seq)[1])
  end
  -- After an ordinary turn, the tail has all that is new.
  local first = number(subject.indexed) + 1
  if #found.dirty == 0 and first >= number(subject.floor) and number(subject.head) - first < MOST_LINES then
    found.lines = call('ZRANGEBYSCORE', key.tail, whole(first), subject.head or 0)
  end
end
return reply(found, subject)
