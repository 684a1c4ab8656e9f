local COUNTED_AS = {
  extract = 'observe', fade = 'index', clone = 'index', hide = 'index', vouch = 'index',
  discard = 'purge', merge = 'purge', expire = 'purge', forget = 'purge',
  unquote = 'purge', migrate = 'index',
}
local counts = { index = 0, observe = 0, reflect = 0, purge = 0 }
for _, job in ipairs(call('ZRANGEBYSCORE', key.owed, '-inf', arg.now, 'LIMIT', 0, 10000)) do
  local kind = string.match(job, '^%a+')
  kind = COUNTED_AS[kind] or kind
  if counts[kind] then counts[kind] = counts[kind] + 1 end
end
local resource = fields(key.resource, 'generation', 'last_error', 'input_tokens', 'output_tokens',
  'day', 'day_tokens', 'day_limit')
resource.pending = flat(counts)
resource.aside = call('ZREVRANGE', key.aside, 0, arg.shown - 1)
resource.aside_count = call('ZCARD', key.aside)
return reply(resource)
