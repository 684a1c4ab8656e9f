-- A shared resource's best memories, and the newest of each rank, which may be news to a thread.
--include best_lines.lua
local LINES, BYTES_READ = 500, 1000000
local BEST, NEWEST_OF_EACH, BYTES_OF_EACH = 80, 20, 40000
-- Each priority has two ranks, by whose word a memory is. See changeset.py for the scores.
local RANK_STEP, STANDING = 5e11, 5

local resource = fields(key.resource, 'generation', 'memories_made', 'has_long_lines', 'deleting', 'changing')
local scored = resource.generation and best_lines(key.resource_active, resource, LINES, BYTES_READ, true) or {}
local members, counts, bytes = {}, {}, {}
for n = 1, #scored, 2 do
  local member, rank = scored[n], math.floor(scored[n + 1] / RANK_STEP)
  counts[rank], bytes[rank] = number(counts[rank]) + 1, number(bytes[rank]) + #member
  local is_wanted = rank >= STANDING or #members < BEST or counts[rank] <= NEWEST_OF_EACH
  if is_wanted and bytes[rank] <= BYTES_OF_EACH then push(members, member) end
end
return reply(resource, { members = members })
