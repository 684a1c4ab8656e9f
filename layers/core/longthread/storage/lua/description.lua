-- What follows from a thread's description, once that is stored: see threads/description.py.
--include thread_tags.lua
--include upkeep.lua
--include owe.lua

-- An excerpt keeps its place in the recap. No reader takes one whose agent has a tilde before it.
local function mark_in_recap(generation, mark)
  for n, entry in ipairs(call('LRANGE', key.recent, 0, -1)) do
    local item, rest = string.match(entry, '^(' .. generation .. '%S+) ~?(.*)$')
    if item then call('LSET', key.recent, n - 1, item .. ' ' .. mark .. rest) end
  end
end

-- A hidden thread's messages are out of other threads' reach from here on. Its memories follow: see hiding.py.
local function set_hidden(thread, hides)
  thread.hidden = hides and '1' or nil
  local entry = '~' .. thread.generation
  if hides then call('HSET', key.live, entry, '') else call('HDEL', key.live, entry) end
  -- Whatever is being planned for memories must look again at which threads are hidden.
  call('HINCRBY', key.resource, 'hidings', 1)
  if thread.head then
    mark_in_recap(thread.generation, hides and '~' or '')
    -- The index marks hidden points. The cursor goes below any that a worker has read, and the
    -- observer's work in hand is void.
    thread.indexed, thread.indexed_part = whole(math.min(number(thread.indexed), 0) - 1), ''
    thread.withdrawals = whole(number(thread.withdrawals) + 1)
    for _, kind in ipairs(hides and { 'observe', 'extract', 'reflect' } or {}) do settle(job_name(kind)) end
    owe_upkeep(thread, math.huge, nil, true)
  end
  each(flat(thread), 'HSET', key.thread)
  if not hides then call('HDEL', key.thread, 'hidden') end
end

-- `before_hiding` is called if the thread is about to be hidden, or shown again. Afterwards would be too late:
-- the repeat of a script that was stopped in between would find nothing left to change.
local function follow_description(before_hiding)
  set_tags('own_tags', arg.own_tags)
  local thread = fields(key.thread, 'generation', 'agent', 'hidden', 'ttl_ms', 'head', 'indexed', 'observed',
    'unobserved', 'observe_until', 'updated_at', 'withdrawals')
  if arg.ttl_ms ~= '0' or thread.ttl_ms then
    thread.ttl_ms = arg.ttl_ms
    call('HSET', key.thread, 'ttl_ms', arg.ttl_ms, 'described_at', arg.now)
    if arg.ttl_ms == '0' then settle(job_name('discard')) else owe { [job_name('discard')] = now + arg.ttl_ms } end
  end
  local hides = arg.is_remembered == '0'
  -- `set_hidden` changes the one first and the other last, so they differ if it was stopped.
  local is_marked = call('HEXISTS', key.live, '~' .. thread.generation) == 1
  if hides == is_marked and hides == (thread.hidden ~= nil) then return end
  if before_hiding then before_hiding() end
  set_hidden(thread, hides)
end

