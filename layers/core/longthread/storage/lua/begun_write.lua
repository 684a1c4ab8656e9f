-- A write of messages first says what it will do, in `key.writing`, and commits by storing its thread with
-- one more `writes`. So the next script can tell that it was stopped in between: see history/unfinished.py.
--include operation.lua

-- `thread` needs `writes`.
local function require_finished(thread)
  local begun = last_begun or not key.operation and call('GET', key.writing)
  if begun and tonumber((string.match(begun, '^%d+'))) > number(thread.writes) then error('UNFINISHED:messages') end
end

-- Readers pass over what a stopped write has added, since that is past the thread's head. They could not tell
-- that something has been taken away, so this stops them until `thread` is stored: see `fields` in prelude.lua.
local function begin_taking_away(thread)
  if not thread.changing then call('HSET', key.thread, 'changing', 1) end
  thread.changing = ''
end

-- Answers the keys and values that the write is to store before all else.
local function begin_write(thread, removed, drafts, outcome)
  local function listed(messages)
    local words = {}
    for _, message in ipairs(messages) do
      if not message.old then push(words, whole(message.seq) .. ':' .. message.ref) end
    end
    return table.concat(words, ',')
  end
  thread.writes = whole(number(thread.writes) + 1)
  local words = { thread.writes, thread.generation, key.operation or '', whole(#drafts) }
  push(words, listed(removed), listed(drafts))
  local first = key.operation and record_with(outcome) or {}
  push_pair(first, key.writing, table.concat(words, ' '))
  return first
end

