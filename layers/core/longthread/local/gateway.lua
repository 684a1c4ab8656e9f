-- Wraps every script: counts its commands, and holds it to its declared keys as Upstash does.
local billed, declared, real = 0, {}, redis
-- If the gateway gives a number, the script is stopped when it has made so many writes.
local writes_left = tonumber(table.remove(ARGV))
for n = 1, #KEYS do declared[KEYS[n]] = true end
-- Most commands have one key, which comes first. Of these, every operand is one, or every second.
local KEY_STEPS = { MGET = 1, DEL = 1, UNLINK = 1, EXISTS = 1, RENAME = 1, COPY = 1, MSET = 2 }
-- Upstash limits a member or a field's name as it does a key. These say which operands are such.
local MEMBER_BYTES, MEMBER_STEPS = 32768, { ZADD = 1, SADD = 1, HSET = 2 }

local WRITES = ' SET SETNX MSET APPEND DEL UNLINK RENAME COPY EXPIRE PEXPIRE HSET HSETNX HDEL HINCRBY SADD SREM'
  .. ' ZADD ZREM ZINCRBY ZREMRANGEBYSCORE ZREMRANGEBYRANK ZREMRANGEBYLEX LPUSH RPUSH LINSERT LREM LSET LTRIM '

local function require_declared(name)
  if name and not declared[name] then error('script accessed an undeclared key: ' .. name) end
end

local function spend_write(name)
  if not string.find(WRITES, ' ' .. name .. ' ', 1, true) then return end
  if writes_left == 0 then error('script was stopped half way') end
  writes_left = writes_left - 1
end

local function checked(run)
  return function(command, first, ...)
    billed = billed + 1
    if not first then return run(command) end
    require_declared(first)
    local name = string.upper(command)
    if writes_left then spend_write(name) end
    if KEY_STEPS[name] then
      local operands = { ... }
      for n = KEY_STEPS[name], #operands, KEY_STEPS[name] do
        if not declared[operands[n]] then require_declared(operands[n]) end
      end
    elseif MEMBER_STEPS[name] then
      local operands = { ... }
      for n = 1, #operands, MEMBER_STEPS[name] do
        local operand = operands[n]
        if type(operand) == 'string' and #operand > MEMBER_BYTES then error('max field size exceeded') end
      end
    end
    return run(command, first, ...)
  end
end

-- luacheck: ignore redis (the script below uses it)
local redis = setmetatable({ call = checked(real.call), pcall = checked(real.pcall) }, { __index = real })
local result = (function()
--script
end)()
if type(result) == 'table' and result.err then return result end
return { billed, result or false, writes_left }
