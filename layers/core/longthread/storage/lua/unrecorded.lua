-- A change of working memory stands in its document's `unrecorded` until its operation is recorded. So one
-- whose script was stopped in between is known to its retry.
local function signature() return key.operation .. ' ' .. arg.fingerprint .. '=' end

-- All such changes, and the outcome of this operation if it is among them.
local function unrecorded_in(document)
  local unrecorded = call('HGET', document, 'unrecorded') or ''
  local _, signed_until = string.find(unrecorded, signature(), 1, true)
  return unrecorded, signed_until and string.match(unrecorded, '^[^;]*', signed_until + 1)
end
