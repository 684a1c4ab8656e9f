-- Create a resource or a thread as it was elsewhere, unless it exists.
--include operation.lua
--include creation.lua
--include writes.lua
--include owe.lua
--include description.lua
--include thread_tags.lua
local IMPORT_MS = 900000
if earlier_outcome then return reply { outcome = earlier_outcome } end
local is_thread = arg.thread ~= ''
local thread = is_thread and fields(key.thread, 'generation', 'resource_generation') or nil
local subject = thread or require_writable(nil)
if not arg.hidden then require_writable(thread) end
if arg.claim and call('HGET', key.thread, 'claim') == arg.claim then return reply { outcome = 1 } end
-- This call, or one under the same claim, may have made the thread, and been stopped before it had described it.
local making = arg.claim and 'making ' .. arg.claim or key.operation
local is_own = is_thread and call('HGET', key.thread, 'claim') == making
local added = subject.generation and not is_own and 0 or 1
if added == 1 then
  if not is_own then create_missing_only(is_thread, making) end
  apply_writes()
  if is_thread then
    follow_description()
    set_tags('title_tags', arg.title_tags)
  end
  if arg.expires_at then
    call('HSET', key.thread, 'described_at', whole(math.min(now, arg.expires_at - arg.ttl_ms)))
    -- Not at once, or the import's later pages would make the thread anew, without its lifetime.
    owe_by(job_name('discard'), math.max(tonumber(arg.expires_at), now + IMPORT_MS))
  end
  -- The request makes the clone itself. The job is for one that it leaves unfinished.
  if arg.hidden then owe { [job_name('clone')] = now + 30000 } end
  if arg.claim then call('HSET', key.thread, 'claim', arg.claim) end
end
if added == 1 or not arg.hidden then record_outcome(added) end
return reply { outcome = added }
