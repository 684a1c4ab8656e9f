-- The hashes, descriptions and titles of some threads.
local hashes = {}
for n, name in ipairs(key.thread_keys) do hashes[n] = call('HGETALL', name) end
return reply { fields = hashes, abouts = get_many(key.about_keys), titles = get_many(key.title_keys) }
