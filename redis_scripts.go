package bloomfilter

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

const luaAllocate = `
local function allocate(key, header, lastOffset)
  redis.call('SETRANGE', key, lastOffset, '\0')
  redis.call('SETRANGE', key, 0, header)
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

// luaExpectation starts every script that redisShard.run sends. KEYS[1] is the
// shard's state, and its values follow. ARGV[1] to ARGV[7] are an expectation.
//
// A script must call asExpected before it does anything, and return the
// difference if that is false. Otherwise it returns success.
const luaExpectation = `
local call, receipts = redis.call, ARGV[3]
local firstSender = receipts:sub(1, 16) -- usually the only one, and so worth a call less
local state = call('HMGET', KEYS[1], 'id', 'writes', 'revision', 'room', 'expires', firstSender)
local id, writes, revision, room = state[1] or '', state[2] or '0', state[3] or '', state[4] or '-1'

local intact = writes == ARGV[2] or tonumber(writes) > tonumber(ARGV[2])
for at = 1, #receipts, 28 do
  local record = at == 1 and state[6] or call('HGET', KEYS[1], receipts:sub(at, at + 15))
  if not record or record:sub(1, 12) < receipts:sub(at + 16, at + 27) then intact = false end
end

local function now()
  local time = call('TIME')
  return time[1] * 1e6 + time[2]
end

local signatures = ''
local function asExpected(lastValue)
  for i = 2, lastValue do
    signatures = signatures .. call('GETRANGE', KEYS[i], '0', '5') .. string.format('%d', call('STRLEN', KEYS[i]))
  end
  if id ~= ARGV[1] or not intact or revision ~= ARGV[4] or signatures ~= ARGV[5] then return false end
  if state[5] then -- a SET may have changed when the plain value expires
    local left = call('PTTL', KEYS[2])
    if left < 0 then
      redis.pcall('PERSIST', KEYS[1])
    elseif math.abs(left - call('PTTL', KEYS[1])) > 100 then
      redis.pcall('PEXPIRE', KEYS[1], string.format('%d', left + 1))
    end
  end
  if ARGV[6] == '' then return true end
  local time = now()
  return time >= tonumber(ARGV[6]) and time < tonumber(ARGV[7])
end

local function difference()
  local layout = call('HGET', KEYS[1], 'layout') or ''
  return table.concat({'!', id, writes, intact and '1' or '0', string.format('%d', now()), room, revision, layout, signatures}, ' ')
end

local function success(payload) return '= ' .. writes .. ' ' .. payload end
`

// luaNewRecord makes the record of a sender's latest write: its sequence number,
// the time in seconds, and the answers. Each new sender clears out a few records
// that are older than replyLife, so their number stays bounded.
const luaNewRecord = `
local function newRecord(previous, sequence, answers)
  local seconds = redis.call('TIME')[1]
  if not previous then
    local scan = redis.call('HSCAN', KEYS[1], redis.call('HGET', KEYS[1], 'cursor') or '0', 'COUNT', '20')
    for i = 1, #scan[2], 2 do
      local written = #scan[2][i] == 16 and scan[2][i + 1]:match(' (%d+) ')
      if written and seconds - written > 600 then redis.call('HDEL', KEYS[1], scan[2][i]) end
    end
    redis.call('HSET', KEYS[1], 'cursor', scan[1])
  end
  return sequence .. ' ' .. seconds .. ' ' .. answers
end
`

// luaLayers reads ARGV[8] and ARGV[9]. The first has a byte for the number of
// layers in the current generation, and then one for each layer's hash count.
// The second lists each key's bits in each layer. Layer n is KEYS[n + 1].
const luaLayers = `
local shape, offsets = {ARGV[8]:byte(1, -1)}, cjson.decode(ARGV[9])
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

// lookupScript answers 1 for each key that is held, and 0 for each other.
var lookupScript = newScript(luaExpectation + `
if not asExpected(#KEYS) then return difference() end
` + luaLayers + `
local answers = {}
for keyStart = 1, #offsets, bitsPerKey do
  answers[#answers + 1] = anyHas(1, allLayers, keyStart) and '1' or '0'
end
return success(table.concat(answers))
`)

// putScript also takes a sender, its sequence number, and "renew" or "". It
// answers 1 for each key that was new, and stops at one that the newest layer has
// no room for. The answers follow a + if it wrote anything, and else a dash.
var putScript = newScript(luaExpectation + luaNewRecord + `
local sender, sequence, renew = ARGV[10], ARGV[11], ARGV[12] == 'renew'
local previous = sender == firstSender and state[6] or call('HGET', KEYS[1], sender)
if previous and id == ARGV[1] and intact and previous:sub(1, 12) >= sequence then
  return success('+' .. previous:match('%d*$'))
end
if not asExpected(#KEYS) then return difference() end
` + luaLayers + `
local answers, newBits, roomLeft = {}, 0, tonumber(room)
local newest, hashes = KEYS[2], shape[2]
for keyStart = 1, #offsets, bitsPerKey do
  local inCurrent = currentLayers > 1 and anyHas(2, currentLayers, keyStart)
  local held = inCurrent or allLayers > currentLayers and anyHas(currentLayers + 1, allLayers, keyStart)
  if not inCurrent and (renew or not held) then
    if roomLeft == 0 and not anyHas(1, 1, keyStart) then break end
    local wereSet = 0
    for at = keyStart, keyStart + hashes - 1 do
      wereSet = wereSet + call('SETBIT', newest, offsets[at], '1')
    end
    newBits = newBits + hashes - wereSet
    if wereSet == hashes then
      held = true
    elseif roomLeft > 0 then
      roomLeft = roomLeft - 1
    end
  end
  answers[#answers + 1] = held and '0' or '1'
end
if #answers == 0 then return difference() end
answers = table.concat(answers)
if newBits == 0 then return success('-' .. answers) end

writes = string.format('%d', writes + newBits)
call('HSET', KEYS[1], 'writes', writes, sender, newRecord(previous, sequence, answers))
if roomLeft >= 0 then call('HSET', KEYS[1], 'room', string.format('%d', roomLeft)) end
return success('+' .. answers)
`)

// checkScript answers the server's time in microseconds.
var checkScript = newScript(luaExpectation + `
if not asExpected(#KEYS) then return difference() end
return success(string.format('%d', now()))
`)

// countScript takes a layer and a range of bytes, and answers the bits set there.
var countScript = newScript(luaExpectation + `
if not asExpected(#KEYS) then return difference() end
return success(string.format('%d', call('BITCOUNT', KEYS[ARGV[8] + 1], ARGV[9], ARGV[10])))
`)

// expireScript takes the last of the expected keys, and a Unix time in
// milliseconds at which all its keys are to expire.
var expireScript = newScript(luaExpectation + `
if not asExpected(tonumber(ARGV[8])) then return difference() end
if call('HEXISTS', KEYS[1], 'layout') == 0 then call('HSET', KEYS[1], 'expires', '1') end
for i = 1, #KEYS do call('PEXPIREAT', KEYS[i], ARGV[9]) end
return success('')
`)

// relayoutScript takes the last of the expected keys, a new revision and layout,
// and the newest layer's room or "". The keys that follow are freed. But if it
// also takes a header and a last offset, the very last key is a layer to allocate.
var relayoutScript = newScript(luaExpectation + luaAllocate + luaSetExpiry + `
local lastValue, header = tonumber(ARGV[8]), ARGV[12]
if not asExpected(lastValue) then return difference() end
for i = lastValue + 1, header and #KEYS - 1 or #KEYS do call('UNLINK', KEYS[i]) end
if header then
  allocate(KEYS[#KEYS], header, ARGV[13])
  setExpiry(KEYS[#KEYS], call('PTTL', KEYS[1]))
end
call('HSET', KEYS[1], 'revision', ARGV[9], 'layout', ARGV[10], 'room', ARGV[11] ~= '' and ARGV[11] or room)
return success('')
`)

// luaSameValue starts the scripts that work through a plain value in pieces.
// ARGV[8] lists bits that were set a moment ago, and ARGV[9] is the piece's offset.
const luaSameValue = luaExpectation + `
if not asExpected(2) then return difference() end
for offset in ARGV[8]:gmatch('%d+') do
  if call('GETBIT', KEYS[2], offset) == 0 then return difference() end
end
local offset = tonumber(ARGV[9])
`

// mergeScript takes two temporary keys, bytes to OR into the value, and the number
// of bits that are set in them.
var mergeScript = newScript(luaSameValue + `
call('SET', KEYS[3], ARGV[10])
call('SET', KEYS[4], call('GETRANGE', KEYS[2], ARGV[9], string.format('%d', offset + #ARGV[10] - 1)))
call('BITOP', 'OR', KEYS[3], KEYS[3], KEYS[4])
call('SETRANGE', KEYS[2], ARGV[9], call('GET', KEYS[3]))
call('UNLINK', KEYS[3], KEYS[4])
writes = string.format('%d', writes + ARGV[11])
call('HSET', KEYS[1], 'writes', writes)
return success('')
`)

// compareScript takes a size, and the SHA-1 of each of a few parts of that size.
// For each part it answers = if the value has the same, or else + and the bytes.
var compareScript = newScript(luaSameValue + `
local size, answers = tonumber(ARGV[10]), {}
for i = 11, #ARGV do
  local part = call('GETRANGE', KEYS[2], string.format('%d', offset), string.format('%d', offset + size - 1))
  if redis.sha1hex(part) == ARGV[i] then
    answers[#answers + 1] = '='
  else
    answers[#answers + 1] = '+'
    answers[#answers + 1] = part
  end
  offset = offset + size
end
return success(table.concat(answers))
`)

// The other scripts expect nothing of a shard.

// uploadScript takes the list of uploads and one of them, an offset, and the bytes
// to write there. With "begin" it makes the value. Should the caller die, both
// keys expire.
var uploadScript = newScript(`
if ARGV[3] ~= 'begin' and redis.call('EXISTS', KEYS[2]) == 0 then return 'dropped' end
redis.call('SETRANGE', KEYS[2], ARGV[1], ARGV[2])
redis.call('HSET', KEYS[1], KEYS[2], '')
redis.call('PEXPIRE', KEYS[1], '60000')
redis.call('PEXPIRE', KEYS[2], '60000')
return 'stored'
`)

// abortScript takes the list of uploads and one of them, and removes that one.
var abortScript = newScript(`
redis.call('UNLINK', KEYS[2])
redis.call('HDEL', KEYS[1], KEYS[2])
return ''
`)

// publishScript takes the state, the plain value, the list of uploads and one of
// them. Its arguments are a sender, its sequence number, a new revision, and the
// identity and count of writes to give a state that is missing. It answers the
// state's identity and writes.
var publishScript = newScript(luaNewRecord + luaSetExpiry + `
local sender, sequence = ARGV[1], ARGV[2]
local state = redis.call('HMGET', KEYS[1], 'id', 'writes', sender)
local id, writes, previous = state[1] or ARGV[4], state[2] or ARGV[5], state[3]
if previous and previous:sub(1, 12) >= sequence then return id .. ' ' .. writes end
if redis.call('GETRANGE', KEYS[2], '0', '3') == 'BFRD' then return 'described' end
if redis.call('EXISTS', KEYS[4]) == 0 then return 'dropped' end

local left = redis.call('PTTL', KEYS[2])
if left == -2 then left = redis.call('PTTL', KEYS[1]) end
redis.call('HDEL', KEYS[3], KEYS[4])
redis.call('RENAME', KEYS[4], KEYS[2])
writes = string.format('%d', writes + 1)
redis.call('HSET', KEYS[1], 'id', id, 'writes', writes, 'revision', ARGV[3], sender, newRecord(previous, sequence, ''))
if left >= 0 then redis.call('HSET', KEYS[1], 'expires', '1') end
setExpiry(KEYS[1], left)
setExpiry(KEYS[2], left)
return id .. ' ' .. writes
`)

// identifyScript changes a state's identity if it is ARGV[1]. With "" it makes the
// state of a plain value, which is KEYS[2]. A full server allows an HDEL, and then
// lets the script finish.
var identifyScript = newScript(luaSetExpiry + `
if (redis.call('HGET', KEYS[1], 'id') or '') ~= ARGV[1] then return '' end
if ARGV[1] == '' and redis.call('EXISTS', KEYS[2]) == 0 then return '' end
redis.call('HDEL', KEYS[1], 'id')
redis.call('HSET', KEYS[1], 'id', ARGV[2])
if ARGV[1] == '' and redis.call('PTTL', KEYS[2]) >= 0 then
  redis.call('HSET', KEYS[1], 'expires', '1')
  setExpiry(KEYS[1], redis.call('PTTL', KEYS[2]))
end
return ''
`)

// describeScript answers the length of what is under a name, a space, and its
// start. It answers nothing if there is no such key.
var describeScript = newScript(`
if redis.call('EXISTS', KEYS[1]) == 0 then return '' end
return string.format('%d ', redis.call('STRLEN', KEYS[1])) .. redis.call('GETRANGE', KEYS[1], '0', '255')
`)

// swapScript changes a description to ARGV[2] if it is ARGV[1].
var swapScript = newScript(luaSetExpiry + `
if redis.call('GETRANGE', KEYS[1], '0', '255') == ARGV[1] then
  local left = redis.call('PTTL', KEYS[1])
  redis.call('SET', KEYS[1], ARGV[2])
  setExpiry(KEYS[1], left)
end
return ''
`)

// createPlainScript takes the state and the value, and an identity, a header and
// the value's last offset.
var createPlainScript = newScript(luaAllocate + `
if redis.call('EXISTS', KEYS[2]) == 0 then
  allocate(KEYS[2], ARGV[2], ARGV[3])
  redis.call('UNLINK', KEYS[1])
  redis.call('HSET', KEYS[1], 'id', ARGV[1])
end
return ''
`)

// createShardScript takes the state and every key that a layer can have. Its
// arguments are an identity, a layout, and the first layer's room, header and last
// offset. It answers the layout that the shard then has.
var createShardScript = newScript(luaAllocate + `
local layout = redis.call('HGET', KEYS[1], 'layout')
if layout then return layout end
redis.call('HSET', KEYS[1], 'id', ARGV[1], 'revision', ARGV[1], 'layout', ARGV[2], 'room', ARGV[3])
redis.call('UNLINK', unpack(KEYS, 2))
allocate(KEYS[2], ARGV[4], ARGV[5])
return ARGV[2]
`)

// peekShardScript answers the server's time in microseconds, a space, and a
// shard's layout if it has one.
var peekShardScript = newScript(`
local time = redis.call('TIME')
local layout = redis.pcall('HGET', KEYS[1], 'layout')
return string.format('%d ', time[1] * 1e6 + time[2]) .. (type(layout) == 'string' and layout or '')
`)

// deleteScript frees its keys. Given a creation, it spares a shard that belongs to
// another one.
var deleteScript = newScript(`
local layout = ARGV[1] and redis.call('HGET', KEYS[1], 'layout')
if not layout or layout:find(ARGV[1], 1, true) then redis.call('UNLINK', unpack(KEYS)) end
return ''
`)

// deleteNameScript frees its keys, and each upload in the list that is KEYS[1].
var deleteNameScript = newScript(`
for _, upload in ipairs(redis.call('HKEYS', KEYS[1])) do redis.call('UNLINK', upload) end
redis.call('UNLINK', unpack(KEYS))
return ''
`)

// infoScript answers what the server says of itself and its memory, if it is
// allowed to.
var infoScript = newScript(`
local server, memory = redis.pcall('INFO', 'server'), redis.pcall('INFO', 'memory')
if type(server) ~= 'string' or type(memory) ~= 'string' then return '' end
return server .. memory
`)
