--include operation.lua
--include agent_settings.lua
--include owe.lua
if earlier_outcome then return reply { revision = earlier_outcome } end
local revision = number(call('HGET', key.vault_agents, arg.agent .. ':revision') or 0)
if revision ~= tonumber(arg.expected) then return reply { current = revision } end
revision = whole(revision + 1)
call('HSET', key.vault_agents, arg.agent .. ':revision', revision)
local before = settings_of(arg.agent).retention_ms
local private = string.gsub(settings_of(arg.agent).private_agents, arg.agent .. ' ', '')
if arg.private == '1' then private = private .. arg.agent .. ' ' end
for _, agents in ipairs { key.vault_agents, unpack(key.copies) } do
  call('HSET', agents, arg.agent, arg.settings, arg.agent .. ':numbers', arg.numbers, ':private', private)
end
record_outcome(revision)

-- Threads that nobody writes to would never learn of a shorter retention.
read_settings { arg.agent }
local after = settings_of(arg.agent).retention_ms
if after == 0 or (before > 0 and before <= after) then return reply { revision = revision } end
call('SET', key.retention_changed, arg.agent .. ':' .. revision)
owe { [job_name('retain')] = now }
return reply { revision = revision, shortens_retention = 1 }
