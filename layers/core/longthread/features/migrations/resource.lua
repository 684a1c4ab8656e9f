-- Commit a batch of a resource's migration, unless another worker has moved on or what it was planned
-- from has changed. Answers how the resource then stands. `arg.stage` is the field that holds the position.
--include writes.lua
--include owe.lua
local function read()
  return fields(key.resource, 'generation', 'format', 'usable_until', 'converting', 'backfilling', 'memories_version')
end

local function holds(resource)
  if resource.generation ~= arg.generation or (resource[arg.stage] or '') ~= arg.from then return false end
  for n, stored in ipairs(get_many(key.planned_from)) do
    if stored ~= arg.planned_from[n] then return false end
  end
  -- Only a function of the release before can change memories while a resource is being converted.
  return arg.stage ~= 'converting' or (resource.memories_version or '') == arg.memories_version
end

local function open(resource)
  if not resource.usable_until then call('HSET', key.resource, 'backfilling', arg.first_backfill) end
  -- Until those functions have all stopped, they may still write here. So it is converted again afterwards.
  if now < tonumber(arg.mixed_until) then
    call('HSET', key.resource, 'usable_until', arg.mixed_until)
  else
    call('HSET', key.resource, 'format', arg.new_format)
    call('HDEL', key.resource, 'usable_until')
  end
end

local resource = read()
local commits = arg.stage and holds(resource)
if commits then
  apply_writes()
  if arg.to == '' and arg.stage == 'converting' then open(resource) end
  if arg.to == '' then call('HDEL', key.resource, arg.stage) else call('HSET', key.resource, arg.stage, arg.to) end
  resource = read()
end
if arg.owes and (resource.converting or resource.backfilling) then owe_by(job_name('migrate'), now) end
if arg.settles and not resource.backfilling then settle(job_name('migrate')) end
return reply(resource, { committed = commits and 1 })
