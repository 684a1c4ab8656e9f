-- One reading command on each key. `arg.commands` has, for each: its name, how many operands, and those.
for _, owner in ipairs(key.settled) do require_settled(owner) end
local results, words, at = {}, arg.commands, 1
for n, target in ipairs(key.read) do
  local last = at + 1 + tonumber(words[at + 1])
  results[n] = call(words[at], target, unpack(words, at + 2, last))
  at = last + 1
end
return reply { results = results }
