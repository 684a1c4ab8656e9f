--include privacy.lua
local found = { settings = arg.settings_of and call('HGET', key.agents, arg.settings_of) }
add_hidden(found, arg.agent)
return reply(found)
