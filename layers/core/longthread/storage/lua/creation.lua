--include current.lua
local resource_read
-- With `arg.cloning`, a generation, the write is part of making that clone.
local function require_writable(thread)
  resource_read = resource_read or fields(key.resource, 'generation', 'active_at', 'threads_made',
    'forgot_at', 'sift_until', 'deletions', 'changing')
  local is_cloning = thread and thread.resource_generation == CLONING
  if arg.cloning then
    if not is_cloning or thread.generation ~= arg.cloning then error('FAULT:NOT_FOUND') end
  elseif thread and is_hidden(thread, resource_read) then
    error(is_cloning and 'FAULT:BEING_CLONED' or 'FAULT:BEING_ERASED')
  end
  return resource_read
end

-- Unique within the resource, so that it can be the cursor of a list of threads.
local function activity(resource)
  local at, current = tonumber(arg.active_at), arg.active_at and call('ZSCORE', key.threads, arg.thread)
  if current and tonumber(current) >= at then return tonumber(current) end
  if not at or at <= 0 or at > now then return math.max(now, number(resource.active_at) + 1) end
  while call('ZCOUNT', key.threads, whole(at), whole(at)) > 0 do
    at = at + call('HINCRBY', key.resource, 'nudges', 1)
  end
  return at
end

-- Create the resource, and the thread if asked, where they do not exist, and note the activity.
-- Strings to store are pushed on `puts`, so that the caller's one MSET carries them.
local function create_missing(thread, puts)
  local resource = require_writable(thread)
  if arg.cloning then return end
  local changes, live = { 'agent:' .. arg.agent, 1 }, {}
  if not resource.generation then
    push(changes, 'generation', arg.resource_generation, 'id', arg.resource_id, 'no_documents', 1)
    push(changes, 'created_at', arg.resource_created_at or arg.now, 'format', arg.own_format)
    push(live, arg.resource_generation, '')
    call('ZADD', key.resources, 0, arg.vault .. ':' .. arg.resource)
    resource.generation = arg.resource_generation
  end
  if thread and not thread.generation then
    thread.generation, thread.agent, thread.created_at = arg.thread_generation, arg.agent, arg.now
    thread.resource_generation = arg.hidden and CLONING or resource.generation
    thread.no_documents = '1'
    push(live, thread.generation, arg.thread)
    push(puts, key.about, arg.about)
    local made = number(resource.threads_made) + 1
    push(changes, 'threads_made', whole(made))
    call('ZADD', key.roster, whole(made), arg.thread)
    if arg.origin then
      thread.clone_entry = string.format('%s:%015.0f:%s', arg.origin, made, arg.thread)
      call('ZADD', key.clones, 0, thread.clone_entry)
    end
  end
  if thread and not arg.hidden then
    local at = activity(resource)
    push(changes, 'active_at', whole(math.max(at, number(resource.active_at))))
    call('ZADD', key.threads, whole(at), arg.thread)
  end
  each(live, 'HSET', key.live)
  each(changes, 'HSET', key.resource)
end

-- For a write that adds no message. By its `claim`, a repeat knows a new thread for its own.
local function create_missing_only(with_thread, claim)
  local thread, puts = with_thread and fields(key.thread, 'generation', 'resource_generation') or nil, {}
  create_missing(thread, puts)
  if #puts > 0 then
    each(puts, 'MSET')
    thread.claim = claim
    each(flat(thread), 'HSET', key.thread)
  end
end

