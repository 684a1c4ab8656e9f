-- The tasks of some threads of one agent. One that is still as `arg.closing` has it is closed.
local NO_TASK = '""'
local tasks = {}
for n, name in ipairs(key.others) do
  local thread = fields(name, 'task', 'agent', 'hidden')
  local is_open = thread.task ~= NO_TASK and thread.agent == arg.agent and not thread.hidden
  tasks[n] = is_open and thread.task or ''
  if tasks[n] == arg.closing[n] then
    call('DEL', key.copies[n])
    call('HSET', name, 'task', NO_TASK)
  end
end
return reply { tasks = tasks }
