-- Which of these generations may not be read: those of deleted threads, and of hidden threads other than
-- the reader's own. While a thread is hidden, `key.live` also has its generation after a tilde.
local function unreadable_generations(generations)
  local names, unreadable = {}, {}
  for _, generation in ipairs(generations) do push_pair(names, generation, '~' .. generation) end
  for first = 1, #names, SLICE do
    local stored = call('HMGET', key.live, unpack(names, first, math.min(first + SLICE - 1, #names)))
    for n = 1, #stored, 2 do
      local is_hidden = stored[n + 1] and arg.hides_threads == '1' and stored[n] ~= arg.own_thread
      if not stored[n] or is_hidden then unreadable[names[first + n - 1]] = true end
    end
  end
  return unreadable
end

