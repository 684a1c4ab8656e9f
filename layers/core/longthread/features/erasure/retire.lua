-- Take a thread or a resource out of sight. What is too large to delete here is moved aside.
--include operation.lua
--include writes.lua
--include owe.lua
--include quotations.lua
--include thread_tags.lua
if earlier_outcome then return reply {} end
local is_thread = arg.thread ~= ''
-- The purge finds a thread's memories by its citations, which must be whole.
if is_thread then require_settled(key.resource) end
local subject = fields(is_thread and key.thread or key.resource, 'generation', 'clone_entry',
  'described_at', 'own_tags', 'title_tags')
local in_trash = table.concat({ arg.generation, is_thread and arg.thread or '-', arg.memories, 0 }, ' ')
if (subject.generation or '') ~= arg.generation then
  -- Either another request has deleted it, or this one did and was stopped at its very end.
  if tonumber(call('ZSCORE', key.trash, in_trash) or 0) ~= now then return reply { moved = 1 } end
  return conclude('')
end
if arg.written and arg.written ~= (call('ZSCORE', key.threads, arg.thread) or '') .. ' ' .. subject.described_at then
  return reply { written = 1 }
end
for n, set in ipairs(key.counted) do
  if call('SCARD', set) ~= tonumber(arg.counts[n]) then return reply { moved = 1 } end
end

-- The purge is owed first, and finishes this script's work if it is stopped.
owe { [job_name('purge', '')] = now }
if subject.generation then call('ZADD', key.trash, arg.now, in_trash) end

local function its_own(entries)
  local own = {}
  for _, entry in ipairs(entries) do
    if string.sub(entry, 1, #arg.generation) == arg.generation then push(own, entry) end
  end
  return own
end

-- A thread whose resource was erased before it is in none of the resource's keys any more.
if is_thread and call('HEXISTS', key.live, arg.generation) == 1 then
  each(tag_members((subject.own_tags or '') .. (subject.title_tags or '')), 'ZREM', key.thread_tags)
  call('ZREM', key.threads, arg.thread)
  call('ZREM', key.roster, arg.thread)
  -- One that a caller deleted is left out of imports: see transfer/deleted.py.
  if key.operation then call('ZADD', key.gone, arg.now, arg.thread) end
  owe_unquoting()
  -- Readers leave its memories out until the purge has taken them: see memories/doomed.py.
  if arg.memories ~= '-' then
    local deleting = (call('GET', key.deleting) or '') .. arg.generation .. ' ' .. arg.thread .. ' '
    call('SET', key.deleting, deleting)
    call('HSET', key.resource, 'deleting', deleting)
  end
  call('ZREM', key.clones, subject.clone_entry or '')
  for _, entry in ipairs(its_own(call('LRANGE', key.recent, 0, -1))) do call('LREM', key.recent, 1, entry) end
  -- Status shows the newest. The purge removes any others.
  each(its_own(call('ZREVRANGE', key.aside, 0, SLICE - 1)), 'ZREM', key.aside)
  if string.find(call('HGET', key.resource, 'failed_job') or '', arg.thread, 1, true) then
    call('HDEL', key.resource, 'failed_job', 'last_error')
  end
  for _, kind in ipairs { 'index', 'observe', 'extract', 'reflect', 'clone', 'expire', 'discard', 'hide' } do
    settle(job_name(kind))
  end
  call('HDEL', key.live, arg.generation, '~' .. arg.generation)
elseif not is_thread then
  -- Its other jobs go, with no moment at which the purge is not owed.
  call('ZADD', key.owed, -1, job_name('purge', ''))
  call('ZREMRANGEBYSCORE', key.owed, '(-1', '+inf')
  note_owed { [job_name('purge', '')] = now }
  call('ZREM', key.resources, arg.vault .. ':' .. arg.resource)
end

for n, source in ipairs(key.moved) do
  if call('EXISTS', source) == 1 then call('RENAME', source, key.moved_to[n]) end
end
-- Its own hash goes last, so that the repeat of a script that was stopped finds it.
apply_writes()
record_outcome('')
return reply {}
