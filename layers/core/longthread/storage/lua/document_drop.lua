--include dirty.lua
local function drop_document(n, generation, name, revision)
  local namespace = string.match(name, '^[^-]*')
  call('ZREM', key.store, name)
  call('ZREM', key.expiring, arg.refs[n])
  if call('ZLEXCOUNT', key.store, '[' .. namespace .. '-', '(' .. namespace .. '.') == 0 then
    call('ZREM', key.namespaces, namespace)
  end
  -- A later document of this name starts above it, so that no stale `if_revision` can match.
  if revision > number(call('HGET', key.resource, 'store_revision')) then
    call('HSET', key.resource, 'store_revision', whole(revision))
  end
  mark_dirty { generation .. ':s' .. arg.refs[n] }
  call('DEL', key.stored[n])
end

