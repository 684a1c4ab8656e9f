-- Store a batch's observations and move its cursor, unless anything that was read has changed.
--include operation.lua
--include unchanged.lua
--include memory_transaction.lua
--include owe.lua
--include thread_tags.lua
local MOST_CREDIT = 50000
if earlier_outcome then return reply {} end
local thread = fields(key.thread, 'generation', 'agent', 'head', 'observed', 'extracted', 'observe_until',
  'unobserved', 'unreflected', 'updated_at', 'withdrawals', 'again_observed', 'again_until', 'again_before')

-- Whether no other worker has done this batch.
local function is_next()
  if arg.pass == 'new' then return number(thread.observed) == tonumber(arg.observed) end
  if arg.pass == 'again' then
    return thread.again_observed == arg.observed and thread.again_before == arg.again_before
  end
  for _, since in ipairs(gather(arg.caught_up, 'ZMSCORE', key.aside)) do
    if since == '' then return false end
  end
  return true
end

if thread.generation ~= arg.generation or call('HEXISTS', key.live, arg.generation) == 0 or not is_next()
  or number(thread.withdrawals) ~= tonumber(arg.withdrawals) or not sources_unchanged() then
  return reply { stale = 1 }
end
if memories_moved() then return reply { moved = 1 } end

-- A script that was stopped may have stored observations from this point on, and not moved the cursor.
local start = table.concat({ arg.pass, arg.observed, thread.withdrawals or 0 }, ' ')
local stored_start, stored_cursor = string.match(call('GET', key.stored_batch) or '', '^(.*) (%d+)$')
local is_stored = stored_start == start
if is_stored then arg.cursor = stored_cursor end

local resource = fields(key.resource, 'active_at', 'credit', 'voice')
local cursor, head, job = tonumber(arg.cursor), number(thread.head), job_name('observe')
local unreflected = number(thread.unreflected) + arg.memory_tokens
local changes = { unreflected = whole(unreflected), task = arg.task }
-- While a thread is observed again, reflection would merge new observations with old ones.
local is_mixed = arg.pass == 'again' and cursor < tonumber(thread.again_until)
local reflects = not is_mixed and unreflected >= tonumber(arg.reflect_tokens)
  and (arg.memory_tokens ~= '0' or arg.pass == 'again')
-- The thread's own reflection goes first, and its commit calls for the one across the resource.
if reflects or is_mixed then arg.memories_reflect_tokens = 0 end
if not is_stored then apply_transaction { key.stored_batch, start .. ' ' .. arg.cursor } end
each(arg.caught_up, 'ZREM', key.aside)
each(arg.set_aside, 'ZADD', key.aside)

local is_waiting = arg.waits_at == whole(head)
if arg.pass == 'new' then
  local unobserved = cursor < head and math.max(number(thread.unobserved) - arg.message_tokens, 0) or 0
  changes.observed, changes.unobserved = arg.cursor, whole(unobserved)
  if is_waiting then changes.observe_until = arg.cursor end
  if arg.extracts ~= '1' then
    changes.extracted = arg.cursor
  elseif cursor > number(thread.extracted) then
    owe_by(job_name('extract'), now)
  end
elseif is_mixed then
  changes.again_observed = arg.cursor
elseif arg.pass == 'again' then
  call('HDEL', key.thread, 'again_observed', 'again_until', 'again_before')
  changes.observe_until = whole(head)
end
if arg.task == '""' then call('DEL', key.tasked) elseif arg.task then call('SET', key.tasked, arg.task) end
if arg.title and call('SET', key.title, arg.title, 'NX') then
  changes.titled = arg.cursor
  set_tags('title_tags', arg.title_tags)
end

each(flat {
  -- Work on the whole resource goes by the settings of the agent last observed in it.
  agent = arg.memory_tokens ~= '0' and thread.agent,
  tasked_at = arg.task and arg.task ~= '""' and arg.now,
  voice = arg.voice and ((resource.voice or arg.voice) == arg.voice and arg.voice or '*'),
  credit = whole(math.min(math.max(number(resource.credit) + arg.earned, -MOST_CREDIT), MOST_CREDIT)),
}, 'HSET', key.resource)
if reflects then owe_by(job_name('reflect'), now) end
-- However little is new, it is looked at once the resource is idle.
if not is_mixed and #arg.writes > 0 then
  owe_by(job_name('reflect', ''), math.max(number(resource.active_at) + arg.idle_ms, now))
end

local observed, due_at = number(changes.observed or thread.observed), tonumber(arg.missed_at)
if thread.again_until then
  -- Also after the last batch: the job goes on with the messages that were never observed.
  due_at = now
elseif observed < head then
  local goes_on = not is_waiting and (arg.has_more == '1' or number(thread.observe_until) > observed)
  local idle_at = number(thread.updated_at) + arg.idle_ms
  due_at = goes_on and now or idle_at
end
each(flat(changes), 'HSET', key.thread)
call('DEL', key.stored_batch)
if due_at then owe { [job] = due_at } else settle(job) end
record_outcome('')
return reply {}
