-- The next messages that quote our tools, after dropping those that are gone. At the end the job is
-- settled, unless more was deleted since the pass began.
--include owe.lua
each(arg.stale, 'ZREM', key.quoting)
local deletions = call('HGET', key.resource, 'deletions') or '0'
local began = arg.began == '' and deletions or arg.began
local members = call('ZRANGEBYLEX', key.quoting, '(' .. arg.after, '+', 'LIMIT', 0, arg.count)
if #members == 0 and began == deletions then settle(job_name('unquote', '')) end
return reply { members = members, began = began }
