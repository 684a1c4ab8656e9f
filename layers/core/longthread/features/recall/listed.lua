-- The newest records that have a tag of each group, without reading one: see listed.py.
-- Each round takes a page of the group that is sparsest at that time, and asks the others about it.
local PAGE, ROUNDS = 500, 8
require_settled(key.resource)
local groups = {}
for n, group in ipairs(arg.groups) do
  groups[tonumber(group)] = groups[tonumber(group)] or {}
  push(groups[tonumber(group)], n)
end

-- The group's positions before `high`, and the last down to which they are complete, if not all are.
local function page_of(group, high)
  local positions, last = {}, nil
  for _, n in ipairs(group) do
    local tag = arg.tags[n]
    local entries = call('ZREVRANGEBYLEX', key.lists[n], '(' .. tag .. high, '[' .. tag .. arg.low, 'LIMIT', 0, PAGE)
    for _, entry in ipairs(entries) do push(positions, string.sub(entry, #tag + 1)) end
    if #entries == PAGE and (not last or positions[#positions] > last) then last = positions[#positions] end
  end
  return positions, last
end

local function those_in(group, positions)
  local is_in, kept = {}, {}
  for _, n in ipairs(group) do
    local entries = {}
    for at, position in ipairs(positions) do entries[at] = arg.tags[n] .. position end
    for at, score in ipairs(gather(entries, 'ZMSCORE', key.lists[n])) do
      if score ~= '' then is_in[at] = true end
    end
  end
  for at, position in ipairs(positions) do
    if is_in[at] then push(kept, position) end
  end
  return kept
end

local found, high = {}, arg.high
for _ = 1, ROUNDS do
  local sparsest, positions, last = nil, nil, nil
  for _, group in ipairs(groups) do
    if not sparsest or last then
      local page, reached = page_of(group, high)
      if not sparsest or not reached or reached < last then
        sparsest, positions, last = group, page, reached
      end
    end
  end
  for _, group in ipairs(groups) do
    if group ~= sparsest then positions = those_in(group, positions) end
  end
  for _, position in ipairs(positions) do
    if not last or position >= last then push(found, position) end
  end
  high = last
  if not high or #found >= tonumber(arg.count) then break end
end
-- One more than is wanted tells the caller that there are more.
table.sort(found, function(first, second) return first > second end)
for at = #found, tonumber(arg.count) + 2, -1 do found[at] = nil end
return reply { positions = found, stopped_at = high }
