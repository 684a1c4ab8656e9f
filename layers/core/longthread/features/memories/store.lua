-- Apply a transaction that a caller asked for, creating the resource first if it is new.
--include operation.lua
--include creation.lua
--include unchanged.lua
--include memory_transaction.lua
--include owe.lua
if earlier_outcome then return reply { outcome = earlier_outcome } end
if not arg.transaction then
  if arg.creates == '1' then create_missing_only(arg.with_thread == '1') end
  local is_held = arg.adds ~= '0' and is_reserved_by_another()
  return reply {
    thread = call('HGET', key.thread, 'generation'), held = is_held and 1,
    numbered = arg.adds ~= '0' and not is_held and take_numbers(tonumber(arg.adds)),
  }
end
if memories_moved() or not sources_unchanged() then return reply {} end
if arg.within ~= '' and call('HEXISTS', key.live, arg.within) == 0 then return reply {} end
if arg.idle_ms ~= '0' and arg.memories_fresh_tokens ~= '0' then
  -- However little is new, it is reflected on once the resource is idle.
  call('HSET', key.resource, 'stored_at', arg.now)
  owe_by(job_name('reflect', ''), now + arg.idle_ms)
end
if arg.disputes == '1' and arg.within ~= '' then call('HSET', key.thread, 'disputed', arg.now) end
apply_transaction(record_with(arg.nonce))
return conclude(arg.nonce)
