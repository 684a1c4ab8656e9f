--include owe.lua
settle(arg.job)
return reply {}
