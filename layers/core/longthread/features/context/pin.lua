-- Store a pin, with the record of its cut. A pin holds no words, so it needs no guard against a deletion.
local MOST_PINS, CUTS_BYTES = 256, 3500

local is_new = call('HSET', key.pins, arg.name, arg.pin, unpack(arg.shown)) > 0
-- A thread's pins expire together, so those that no request asks for any more could pile up.
if is_new and call('HLEN', key.pins) > MOST_PINS then
  call('DEL', key.pins)
  call('HSET', key.pins, arg.name, arg.pin, unpack(arg.shown))
end
if is_new or arg.renews == '1' then call('EXPIRE', key.pins, arg.seconds) end

local thread = (arg.cut ~= '' or arg.task ~= '') and fields(key.thread, 'generation', 'cuts', 'task')
if thread and thread.generation == arg.generation then
  -- The newest, in whole words, after a plus if older ones have gone: see cuts.py.
  local cuts = (thread.cuts or '') .. ' ' .. arg.cut
  if #cuts > CUTS_BYTES then cuts = '+' .. string.match(string.sub(cuts, -CUTS_BYTES), ' .*') end
  each(flat {
    cuts = arg.cut ~= '' and cuts,
    -- The observer replaces the task between cuts. A task that was deleted meanwhile is not copied.
    pinned_task = thread.task == arg.task and arg.task,
  }, 'HSET', key.thread)
end

local later = {}
for _, item in ipairs(arg.used) do push_pair(later, whole(now + tonumber(arg.fade_ms)), item) end
if #later > 0 then call('ZADD', key.fading, 'XX', 'GT', unpack(later)) end
return reply {}
