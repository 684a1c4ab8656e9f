-- Note some of a merge's conflicts in the resource that it merges into, unless that has been erased.
if call('EXISTS', key.resource) == 1 then each(arg.entries, 'HSET', key.merged) end
return reply {}
