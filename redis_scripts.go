package bloomfilter

// This file has the Lua that several scripts share. Each script is beside the Go that
// runs it, and names its arguments as that Go does.
//
// The scripts only check a stored state and touch bits. What the next state
// should be is worked out in Go. docs/formats.md has the keys and their fields.

// These keep each command to about a millisecond of the server's time. Only
// allocating a value takes longer, and that is done once: growing it in steps
// would make the server copy it several times.
const (
	redisPiece   = 256 << 10 // bytes that one command moves or hashes
	redisCounted = 1 << 20   // bytes that one counts
	redisProbes  = 1800      // bits that one tests or sets
)

// luaStart starts every script. It takes off the key that the client routed by.
//
// A script that has written nothing must pass its reply through unlessReplica. After a
// failover, a client can still be sending to the demoted server, which may lag. READONLY
// makes it look for the primary.
//
// A replica says what it is in INFO, and refuses even a write that changes nothing. A user may
// be allowed only one of those. The write is much cheaper, but needs a key that is a hash.
const luaStart = `
local home = table.remove(KEYS, 1)
local function unlessReplica(reply, hash)
  local mayWrite = hash and redis.acl_check_cmd and redis.acl_check_cmd('HDEL', hash, '')
  local info = not mayWrite and redis.pcall('INFO', 'replication')
  if type(info) ~= 'string' then
    local refused = redis.pcall('HDEL', hash or home, '')
    return type(refused) == 'table' and refused.err:find('READONLY') and refused or reply
  end
  if not info:find('role:slave', 1, true) then return reply end
  return redis.error_reply("READONLY You can't write against a read only replica, and its answers may be out of date.")
end
`

const luaSetExpiry = `
local function setExpiry(key, milliseconds)
  if milliseconds >= 0 then
    redis.call('PEXPIRE', key, string.format('%d', math.max(1, milliseconds)))
  else
    redis.call('PERSIST', key)
  end
end
`

// luaExpectation starts every script that redisShard.run sends. The keys are the
// shard's state and then its values. The first arguments are an expectation, and
// the script's own start at firstOwn.
//
// A script must call asExpected before it does anything, and return the
// difference if that is false. Otherwise it returns success, or written if it wrote.
const luaExpectation = `
local expectedID, expectedWrites, receipts, expectedRevision, expectedSignatures, validFrom, validUntil = unpack(ARGV, 1, 7)
local firstOwn = 8
local call, stateKey = redis.call, KEYS[1]
local firstSender = receipts:sub(1, 16) -- usually the only one, and so worth a call less
local state = call('HMGET', stateKey, 'id', 'writes', 'revision', 'room', 'expires', firstSender)
local id, writes, revision, room = state[1] or '', state[2] or '0', state[3] or '', state[4] or '-1'
local expires, firstRecord = state[5], state[6]

local intact = writes == expectedWrites or tonumber(writes) > tonumber(expectedWrites)
for at = 1, #receipts, 28 do
  local record = at == 1 and firstRecord or call('HGET', stateKey, receipts:sub(at, at + 15))
  if not record or record:sub(1, 12) < receipts:sub(at + 16, at + 27) then intact = false end
end

local function now()
  local time = call('TIME')
  return time[1] * 1e6 + time[2]
end

local signatures, expiresAt = '', '0'
local function asExpected(lastValue)
  for i = 2, lastValue do
    signatures = signatures .. call('GETRANGE', KEYS[i], '0', '5') .. string.format('%d', call('STRLEN', KEYS[i]))
  end
  if id ~= expectedID or not intact or revision ~= expectedRevision or signatures ~= expectedSignatures then return false end
  if expires then -- a SET may have changed when the plain value expires
    local left = call('PTTL', KEYS[2])
    if left < 0 then
      redis.pcall('PERSIST', stateKey)
    elseif math.abs(left - call('PTTL', stateKey)) > 100 then
      redis.pcall('PEXPIRE', stateKey, string.format('%d', left + 1))
    end
    left = call('PTTL', stateKey)
    if left >= 0 then expiresAt = string.format('%d', now() + 1000 * left) end
  end
  if validFrom == '' then return true end
  local time = now()
  return time >= tonumber(validFrom) and time < tonumber(validUntil)
end

local function difference()
  local layout = call('HGET', stateKey, 'layout') or ''
  return unlessReplica(table.concat({'!', id, writes, intact and '1' or '0', string.format('%d', now()), room, revision, layout, signatures}, ' '))
end

local function written(payload) return '= ' .. expiresAt .. ' ' .. writes .. ' ' .. payload end
local function success(payload) return unlessReplica(written(payload), stateKey) end
`

// luaLayers reads the shape and offsets that bitsOf returns. Layer n is KEYS[n + 1].
const luaLayers = `
local shape, offsets = {shape:byte(1, -1)}, cjson.decode(offsets)
local currentLayers, allLayers = shape[1], #shape - 1
local starts, bitsPerKey = {}, 0
for layer = 1, allLayers do
  starts[layer] = bitsPerKey
  bitsPerKey = bitsPerKey + shape[layer + 1]
end

local function anyHas(firstLayer, lastLayer, keyStart)
  for layer = firstLayer, lastLayer do
    local value, at = KEYS[layer + 1], keyStart + starts[layer]
    local stop = at + shape[layer + 1]
    while at < stop and call('GETBIT', value, offsets[at]) == 1 do at = at + 1 end
    if at == stop then return true end
  end
  return false
end
`
