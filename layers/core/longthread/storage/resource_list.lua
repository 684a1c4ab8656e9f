-- The first so many members past `arg.low` of each list. With `arg.in_order` the lists follow each
-- other, so the later ones are needed only until there are enough.
local found = {}
for _, list in ipairs(key.lists) do
  local members = call('ZRANGEBYLEX', list, arg.low, arg.high, 'LIMIT', 0, arg.count)
  for _, member in ipairs(members) do found[#found + 1] = member end
  if arg.in_order == '1' and #found >= tonumber(arg.count) then break end
end
return reply { members = found }
