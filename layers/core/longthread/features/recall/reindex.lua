-- Start a rebuild of the index, end its walk through the resources, or count what is left.
-- `walk` names the rebuild while it walks, and is 'done' while its index jobs are still pending.
--include owe.lua
local state = fields(key.index, 'embedder', 'walk')
if arg.start and (not state.walk or state.embedder ~= arg.embedder) then
  state = { embedder = arg.embedder, walk = arg.start, edition = arg.edition }
  each(flat(state), 'HSET', key.index)
  for _, copy in ipairs(key.embedders) do call('SET', copy, arg.embedder) end
end
-- The request does the first piece itself.
if arg.start and state.walk ~= 'done' then owe_by(job_name('rebuild'), now + 30000) end
if arg.walked and arg.walked == (state.walk or 'done') then
  if state.walk then call('HSET', key.index, 'walk', 'done') end
  settle(job_name('rebuild'))
end
if #key.counted == 0 then return reply(state) end

-- Jobs that the sweep has hinted stand a little in the future.
local horizon = whole(now + arg.horizon_ms)
state.pending = 0
for _, due in ipairs(key.counted) do
  state.pending = state.pending + call('ZCOUNT', due, '-inf', horizon)
  for _, job in ipairs(call('ZRANGEBYSCORE', due, '-inf', horizon, 'LIMIT', 0, 500)) do
    if not string.find(job, '^index:') then state.pending = state.pending - 1 end
  end
end
if state.walk == 'done' and state.pending == 0 then
  call('HDEL', key.index, 'walk')
  state.walk = nil
end
return reply(state)
