--include creation.lua
--include owe.lua
--include dirty.lua
-- Answers the revision: the next, or `least` if that is higher. Storing the document is the last step, and
-- `stored_with`, given the revision, may name other keys and values for that step.
local function save_document(n, least, stored_with)
  create_missing_only(false)
  local resource = fields(key.resource, 'generation', 'store_revision')
  -- One that has expired may still lie here.
  local generation, last = string.match(call('GETRANGE', key.stored[n], 0, 40), '^(%x+) (%d+)')
  last = number(generation == resource.generation and last or resource.store_revision)
  local revision = whole(math.max(last + 1, least))
  call('ZADD', key.store, 0, arg.names[n])
  call('ZADD', key.namespaces, 0, string.match(arg.names[n], '^[^-]*'))
  if arg.expiries[n] == '0' then
    call('ZREM', key.expiring, arg.refs[n])
  else
    call('ZADD', key.expiring, arg.expiries[n], arg.refs[n])
    owe_by(job_name('expire'), arg.expiries[n])
  end
  mark_dirty { resource.generation .. ':s' .. arg.refs[n] }
  local line = table.concat({ resource.generation, revision, arg.ttls[n], arg.bodies[n] }, ' ')
  call('MSET', key.stored[n], line, unpack(stored_with and stored_with(revision) or {}))
  return revision
end

