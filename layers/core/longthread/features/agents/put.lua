--include operation.lua
--include agent_settings.lua
--include owe.lua
if earlier_outcome then return reply { revision = earlier_outcome } end
local revision = number(call('HGET', key.vault_agents, arg.agent .. ':revision') or 0)
if revision ~= tonumber(arg.expected) then return reply { current = revision } end
revision = whole(revision + 1)

-- Threads that nobody writes to would never learn of a shorter retention.
if arg.shortens_retention == '1' then
  call('SET', key.retention_changed, arg.agent .. ':' .. revision)
  owe { [job_name('retain')] = now }
end
local private = string.gsub(settings_of(arg.agent).private_agents, arg.agent .. ' ', '')
if arg.private == '1' then private = private .. arg.agent .. ' ' end
local settings = { arg.agent, arg.settings, arg.agent .. ':numbers', arg.numbers, ':private', private }
for _, copy in ipairs(key.copies) do each(settings, 'HSET', copy) end
-- The vault's own key comes last, so that the repeat of a script that was stopped reaches every copy.
call('HSET', key.vault_agents, arg.agent .. ':revision', revision, unpack(settings))
record_outcome(revision)
return reply { revision = revision }
