-- Compare and set, or delete. A conflict answers the current document, so a retry is one request.
--include operation.lua
--include document_stored.lua
--include document_save.lua
--include document_drop.lua
--include owe.lua
if earlier_outcome then return reply { outcome = earlier_outcome } end

local generation = call('HGET', key.resource, 'generation')
local lines, expiries = stored_documents(generation, 1, 1)
if (string.match(lines[1], '^%S+ %d+ ') or '') ~= arg.version then
  return reply { found = { { lines[1], expiries[1] } } }
end

local function outcome_at(revision) return whole(revision) .. ' ' .. arg.attempt end
local revision = number(string.match(arg.version, ' (%d+)'))
owe { [job_name('index')] = now }
if arg.bodies then
  revision = save_document(1, 0, function(new) return record_with(outcome_at(new)) end)
else
  drop_document(1, generation, arg.names[1], revision)
end
return conclude(outcome_at(revision))
