-- A list of threads is narrowed by tags: see threads/description.py. A member of `key.thread_tags` is a
-- tag and then a thread. The thread's hash has its tags too, one after another, so that they can be removed.
local TAG_LENGTH = 10

local function tag_members(tags)
  local members = {}
  for at = 1, #tags, TAG_LENGTH do push(members, string.sub(tags, at, at + TAG_LENGTH - 1) .. arg.thread) end
  return members
end

-- Change the thread's `own_tags`, or the `title_tags` of a title that the model drew.
local function set_tags(field, tags)
  local old = fields(key.thread, 'own_tags', 'title_tags')
  if (old[field] or '') == tags then return end
  local kept, entries = field == 'own_tags' and old.title_tags or field == 'title_tags' and old.own_tags or '', {}
  for _, member in ipairs(tag_members(tags .. kept)) do push_pair(entries, '0', member) end
  -- Meanwhile the hash names the old tags, the new and a mark. So after a script that was stopped, the next
  -- finds a change to make, and removes all that may be there.
  call('HSET', key.thread, field, (old[field] or '') .. tags .. string.rep('-', TAG_LENGTH))
  each(tag_members(old[field] or ''), 'ZREM', key.thread_tags)
  each(entries, 'ZADD', key.thread_tags)
  call('HSET', key.thread, field, tags)
end

