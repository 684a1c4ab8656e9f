-- Count what a call of the model cost: in all, today, and against what the conversations earned.
--include operation.lua
if earlier_outcome then return reply {} end
local resource = fields(key.resource, 'generation', 'input_tokens', 'output_tokens', 'day', 'day_tokens', 'credit')
if not resource.generation then return reply {} end
local spent = arg.input + arg.output
call('HSET', key.resource,
  'input_tokens', whole(number(resource.input_tokens) + arg.input),
  'output_tokens', whole(number(resource.output_tokens) + arg.output),
  'day', arg.day, 'day_limit', arg.limit,
  'day_tokens', whole((resource.day == arg.day and number(resource.day_tokens) or 0) + spent),
  'credit', whole(number(resource.credit) - spent))
record_outcome('')
return reply {}
