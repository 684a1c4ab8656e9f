-- All that a prompt is made from, in one request whose size follows the budget.
--include message_lines.lua
--include best_lines.lua
--include current.lua
--include agent_settings.lua
--include privacy.lua
--include working_memory.lua
local OTHER_THREADS_MEMORIES, SKILLS, RECAP_EXCERPTS, THREADS_HANDING_OVER = 80, 30, 12, 4
local SMALLEST_MESSAGE_TOKENS, SMALLEST_MEMORY_TOKENS, LONGEST_STEP_MESSAGES = 4, 20, 500
local REQUEST_MESSAGES = 16
local OWN_BYTES_PER_TOKEN, OTHER_BYTES_PER_TOKEN, LONGEST_LINE_BYTES = 12, 4, 32000
-- The thread's own are among the resource's lines, so reading must go well past them.
local RESOURCE_LINES, BYTES_READ = 500, 2000000
-- A line that ends in a tilde stands for a message that is too large for the tail.
local LINE_BYTES_PER_TOKEN, TILDE = 6, 126

local resource = fields(key.resource, 'generation', 'fading', 'memories_version', 'skills', 'threads_made',
  'no_documents', 'memories_made', 'tasked_at', 'has_long_lines', 'deleting', 'changing', 'agent:' .. arg.agent)
local thread = fields(key.thread, 'generation', 'head', 'floor', 'observed', 'disturbed', 'task', 'pinned_task',
  'tail_changed', 'created_at', 'resource_generation', 'agent', 'no_documents', 'changing')
if is_hidden(thread, resource) then thread = {} end
require_audience(thread, false)
local settings = settings_of(arg.agent)
local budget = tonumber(arg.max_tokens or settings.max_tokens)
-- Each command is billed, so nothing is read that the two hashes show to be empty.
local function has_documents(owner) return owner.generation and not owner.no_documents end
local found = {
  resource = flat(resource), thread = flat(thread), settings = settings.text, budget = budget,
  agent_known = (resource['agent:' .. arg.agent] or settings.text) and 1,
  resource_document = has_documents(resource) and document_at(key.resource_document) or NO_DOCUMENT,
  thread_document = has_documents(thread) and document_at(key.thread_document) or NO_DOCUMENT,
}
add_hidden(found, arg.agent)

-- The words that open a pin: see pin.py.
local pin = call('HGET', key.pins, arg.pin)
local pinned_thread, pinned_cut, pinned_budget, resource_revisions, thread_revisions, pinned_recap =
  string.match(pin or '', '^(%S+) (%d+) (%d+) (%S+) (%S+) (%S+) ')
found.pin = (pinned_thread == '-' or pinned_thread == thread.generation) and pin
-- A much larger budget deserves the history that a smaller one cut.
local cut = found.pin and budget <= tonumber(pinned_budget) * 1.25 and tonumber(pinned_cut) or 0

-- The entries of a document's log for those of the listed revisions that are not the current one.
local function earlier_revisions(log, document, listed)
  local current, is_wanted, nearest, furthest = tonumber(document[2]) or 0, {}, math.huge, 0
  for revision in string.gmatch(listed, '%d+') do
    local ago = current - tonumber(revision)
    if ago > 0 then is_wanted[revision], nearest, furthest = true, math.min(nearest, ago), math.max(furthest, ago) end
  end
  local entries = {}
  for _, entry in ipairs(furthest > 0 and call('LRANGE', log, nearest, furthest) or {}) do
    if is_wanted[string.match(entry, '^%d+')] then push(entries, entry) end
  end
  return entries
end

if found.pin then
  found.resource_revisions = earlier_revisions(key.resource_document_log, found.resource_document, resource_revisions)
  found.thread_revisions = earlier_revisions(key.thread_document_log, found.thread_document, thread_revisions)
end

-- Those of the lines, newest first, that the prompt may need; and whether any is left out.
local function within_reach(lines)
  -- Not all that is stored is shown, so read well past the budget before giving up on a cut.
  local reach, most_messages = budget * (found.pin and 3 or 1.25), tonumber(arg.most_messages)
  local bytes, are_whole = 0, true
  for n = 1, #lines do
    bytes = bytes + #lines[n]
    if string.byte(lines[n], -1) == TILDE then are_whole = false end
  end
  -- Most often they are all needed, and too few bytes to be worth a closer look.
  if are_whole and bytes <= reach * LINE_BYTES_PER_TOKEN and #lines <= most_messages then return lines, false end

  local taken, tokens, most_bytes = {}, 0, tonumber(arg.bytes)
  local in_last_step, later_kind = true, 'result'
  bytes = 0
  for n, line in ipairs(lines) do
    -- The first Z closes the time, and a plain search gets there in half the time of a pattern.
    local kind, count, size, opening =
      string.match(line, '^Z (%l+) (%d+) (%d+) (..?)', string.find(line, 'Z', 1, true))
    -- The last step is read whole, however large: it is shortened, never cut.
    local is_of_step = later_kind == 'result' or later_kind == 'system' or (later_kind == 'call' and kind ~= 'result')
      or (later_kind == 'turn' and kind == 'turn' and n <= REQUEST_MESSAGES)
    if not is_of_step then in_last_step = false end
    local is_enough = tokens > reach or n > most_messages or bytes > most_bytes
    if is_enough and (not in_last_step or bytes > 4 * most_bytes) then return taken, true end
    if kind ~= 'system' and not (arg.drops_tools == '1' and (kind == 'call' or kind == 'result')) then
      tokens = tokens + math.min(tonumber(count), budget * 0.4)
    end
    bytes = bytes + (opening == '~{' and #line or tonumber(size))
    taken[n], later_kind = line, kind
  end
  return taken, false
end

local function memories(set, most)
  return best_lines(set, resource, most, BYTES_READ)
end

-- A few times what the prompt can show, so that there is a choice. One that is too long is passed over.
local function fitting(lines, bytes_per_token)
  local kept, room = {}, math.min(math.max(budget * bytes_per_token, LONGEST_LINE_BYTES), arg.bytes / 2)
  for _, line in ipairs(lines) do
    if #line <= room then kept[#kept + 1], room = line, room - #line end
  end
  return kept
end

local function newest_from(seq)
  local most = math.floor(budget / SMALLEST_MESSAGE_TOKENS) + LONGEST_STEP_MESSAGES
  local lines = call('ZREVRANGEBYSCORE', key.tail, thread.head or 0, whole(seq), 'LIMIT', 0, most)
  return lines, #lines == most
end

-- A warm function still has the lines up to `seen_head`, and needs only those after them.
local function read_news()
  local seen_head = tonumber(arg.seen_head)
  if arg.seen ~= found.version .. ' ' .. whole(cut) or number(thread.floor) > seen_head + 1 then return false end
  local lines, has_more = {}, false
  if number(thread.head) > seen_head then lines, has_more = newest_from(seen_head + 1) end
  local _, is_short = within_reach(lines)
  if has_more or is_short then return false end
  found.lines, found.cut, found.follows_seen = lines, cut, 1
  return true
end

local function read_history()
  local lines, has_more = newest_from(cut)
  -- If the message at the cut has been removed, what came before it may fit again.
  if cut > 0 and cut >= number(thread.floor) and not has_more
    and (#lines == 0 or header_of(lines[#lines]).seq ~= cut) then
    cut = 0
    lines, has_more = newest_from(0)
  end

  local taken, is_short = within_reach(lines)
  found.lines, found.cut, found.has_more = taken, cut, (has_more or is_short) and 1

  -- History that starts inside a turn is shown after the request that opened it.
  local oldest = taken[1] and header_of(taken[#taken])
  if oldest and oldest.kind ~= 'turn' then
    local before = '(' .. whole(oldest.seq)
    local opener = call('ZREVRANGEBYSCORE', key.turns, before, '-inf', 'WITHSCORES', 'LIMIT', 0, 1)
    if opener[1] then
      found.opener_ref = opener[1]
      found.opener = call('ZRANGEBYSCORE', key.tail, opener[2], opener[2])[1]
    end
  end
end

if thread.generation then
  found.version = thread.generation .. ' ' .. (thread.tail_changed or '-')
  if not read_news() then read_history() end
end

-- The caller checks again, and more closely. This keeps hidden memories from taking the others' places.
local function names_hidden_agent(entry)
  for _, agent in ipairs(found.hidden) do
    if string.find(entry, '"' .. agent .. '"', 1, true) then return true end
  end
end

local function from_elsewhere(entries, most, agent)
  local kept = {}
  for _, entry in ipairs(entries) do
    local is_wanted = string.match(entry, '^[%x-]+') ~= thread.generation
      and (not agent or string.match(entry, '^%S* (%x*)') == agent)
    if is_wanted and not names_hidden_agent(entry) then kept[#kept + 1] = entry end
    if #kept == most then break end
  end
  return kept
end

-- The caller checks its filter again too. An instruction may hold without having its tags.
local function narrowed(lines)
  local kept = {}
  for _, line in ipairs(lines) do
    local has_tags = true
    for _, tag in ipairs(arg.tags) do
      if not string.find(line, tag, 1, true) then has_tags = false end
    end
    -- In a line's JSON, only `standing` follows a date and a number: see memories/line.py.
    if has_tags or string.find(line, '",%d+,true,') then push(kept, line) end
  end
  return kept
end

local function read_stock()
  local most = math.floor(budget / SMALLEST_MEMORY_TOKENS) + 1
  found.own_memories = thread.generation and fitting(memories(key.thread_active, most), OWN_BYTES_PER_TOKEN)
  if arg.scope ~= 'resource' then return end
  local others = from_elsewhere(narrowed(memories(key.resource_active, RESOURCE_LINES)), OTHER_THREADS_MEMORIES)
  found.other_memories = fitting(others, OTHER_BYTES_PER_TOKEN)
  found.skills = resource.skills ~= '0' and call('ZREVRANGE', key.skills, 0, SKILLS - 1)
end

-- The scope and the filter are not in it, since a function keeps a stock for each pin's name.
found.stock = table.concat({
  resource.generation or '', resource.memories_version or '', thread.generation or '', whole(budget),
  unpack(found.hidden),
}, ' ')
if resource.memories_version and found.stock ~= arg.seen_stock then read_stock() end

local function last_of_each(entries)
  local last, has_one = {}, {}
  for _, entry in ipairs(entries) do
    local generation = string.match(entry, '^%x+')
    if not has_one[generation] and #last < THREADS_HANDING_OVER then push(last, entry) end
    has_one[generation] = true
  end
  return last
end

local function read_recap()
  local entries, items = from_elsewhere(call('LRANGE', key.recent, 0, -1), math.huge, arg.agent), {}
  found.recent, found.pinned_excerpts = {}, {}
  for n, entry in ipairs(entries) do
    local item = string.match(entry, '^%S+')
    if n <= RECAP_EXCERPTS then
      found.recent[n], items[n] = entry, item
    elseif found.pin and string.find(pinned_recap, item, 1, true) then
      push(found.pinned_excerpts, entry)
      push(items, item)
    end
  end
  found.recent_corrections = gather(items, 'HMGET', key.corrections)
  -- Only a young thread is given the handover.
  found.last_said = cut == 0 and number(thread.observed) == 0 and last_of_each(entries)
end

local has_other_threads = number(resource.threads_made) ~= (thread.generation and 1 or 0)
if resource.generation and arg.scope == 'resource' and has_other_threads then read_recap() end
return reply(found)
