--include agent_settings.lua
--include owe.lua
-- Owe the work that follows from a thread's messages. The caller then stores `thread` and `puts`.
local function owe_upkeep(thread, oldest_added_at, puts, was_all_observed, index_at, was_all_indexed)
  local settings, observed = settings_of(thread.agent), number(thread.observed)
  local observe, jobs = job_name('observe'), { [job_name('index')] = index_at or now }
  local was_due = number(thread.observe_until) > observed
  if number(thread.head) > observed and not thread.hidden then
    if number(thread.unobserved) >= settings.observe_tokens then thread.observe_until = thread.head end
    jobs[observe] = number(thread.observe_until) > observed and now or number(thread.updated_at) + settings.idle_ms
  end
  if thread.disputed then jobs[job_name('vouch')] = now end
  -- The sweep need only hear of an earlier time than it knows: a claim that comes early puts it right.
  -- Only a stored message proves that it knows one, since a script may have been stopped before it told.
  local added = note_owed(jobs)
  local is_known = added < 2 and not was_all_observed and thread.idle_ms == whole(settings.idle_ms)
  thread.idle_ms = jobs[observe] and whole(settings.idle_ms) or ''
  if is_known and (was_due or jobs[observe] ~= now) then jobs[observe] = nil end
  if index_at and added == 0 and not was_all_indexed then jobs[job_name('index')] = nil end
  tell_sweep(jobs, puts)
  if settings.retention_ms > 0 and oldest_added_at < math.huge then
    owe_by(job_name('expire'), oldest_added_at + settings.retention_ms)
  end
end

