-- Before Vector is asked: which of the query's words name a speaker, the newest records, and who is hidden.
--include newest.lua
--include privacy.lua
--include due_soon.lua
local found = { is_speaker = gather(arg.words, 'SMISMEMBER', key.speakers), entries = newest_entries() }
found.due_soon = due_soon()
add_hidden(found, arg.agent)
found.is_unknown = arg.is_shared == '1' and call('HEXISTS', key.resource, 'generation') == 0 and 1
return reply(found)
