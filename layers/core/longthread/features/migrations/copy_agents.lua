-- Format 1 kept a vault's agents under one key. Give every shard its copy, all at once.
for _, copy in ipairs(key.copies) do call('COPY', key.original, copy) end
return reply {}
