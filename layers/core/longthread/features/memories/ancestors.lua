-- The items of a memory's parents, their parents and so on, up to `most`.
require_settled(key.resource)
local items, is_found, level = {}, {}, { arg.item }
while #level > 0 and #items < tonumber(arg.most) do
  local parents = {}
  for _, links in ipairs(gather(level, 'HMGET', key.lineage)) do
    for item in string.gmatch(links, '%S+') do
      if not is_found[item] and #items < tonumber(arg.most) then
        is_found[item] = true
        push(items, item)
        push(parents, item)
      end
    end
  end
  level = parents
end
return reply { items = items }
