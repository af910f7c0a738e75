package bloomfilter

import (
	"context"
	"crypto/sha1"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// A script is Lua that the server runs in one atomic step. Each returns a string,
// which every client and protocol hands over alike.
type script struct {
	source string
	hashed sync.Once
	sha    string
}

func (s *script) run(ctx context.Context, do RedisDo, keys []string, args ...string) (string, error) {
	s.hashed.Do(func() { s.sha = fmt.Sprintf("%x", sha1.Sum([]byte(s.source))) })
	command := func(name, script string) []interface{} {
		all := append(make([]interface{}, 0, 3+len(keys)+len(args)), name, script, strconv.Itoa(len(keys)))
		for _, list := range [][]string{keys, args} {
			for _, text := range list {
				all = append(all, text)
			}
		}
		return all
	}
	reply, err := send(ctx, do, command("EVALSHA", s.sha)...)
	if err != nil && strings.Contains(err.Error(), "NOSCRIPT") {
		return send(ctx, do, command("EVAL", s.source)...)
	}
	return reply, err
}

func send(ctx context.Context, do RedisDo, command ...interface{}) (string, error) {
	var reply interface{}
	err := ctx.Err()
	if err == nil {
		reply, err = do(ctx, command...)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return "", redisError(ctx.Err())
	case err != nil && strings.Contains(err.Error(), "WRONGTYPE"):
		return "", errorf(ErrLost, "Redis has a value of another type in its place")
	case err != nil:
		return "", redisError(err)
	}
	switch reply := reply.(type) {
	case string:
		return reply, nil
	case []byte:
		return string(reply), nil
	}
	return "", errorf(ErrInvalidArgument, "the RedisDo returned a %T for a string reply", reply)
}

func redisError(err error) error { return fmt.Errorf("bloomfilter: asking Redis: %w", err) }

// These keep each command to about a millisecond of the server's time. Only
// allocating a value takes longer, and that is done once: growing it in steps
// would make the server copy it several times.
const (
	redisPiece   = 256 << 10 // bytes that one command moves
	redisCounted = 1 << 20   // bytes that one counts
	redisProbes  = 1800      // bits that one visits
)

// header returns a value's header if it is a whole snapshot.
const luaHeader = `
local function header(key)
  local h = redis.call('GETRANGE', key, 0, 5)
  if #h < 6 then return end
  local ordinal, hashes, words = struct.unpack('>BBI4', h)
  if ordinal <= 1 and hashes > 0 and words > 0 and redis.call('STRLEN', key) == 6 + 8 * words then return h end
end
`

// A shard's scripts take the keys that redisLayout.keys lists, and the description
// as ARGV[1]. They return nothing if any part is lost, and else the header first.
//
// With a window, newer and older are the generations that still count. The
// clock's rules are those of a schedule.
const luaShard = luaHeader + `
local h = header(KEYS[1])
if not h or #KEYS % 2 == 0 and redis.call('GETRANGE', KEYS[#KEYS], 0, 255) ~= ARGV[1] then return '' end
local newer, older = KEYS[1], nil
local c, now, windows, stepped = {generation = 0}, 0, 0, false
if #KEYS > 2 then
  local fields = redis.call('HGETALL', KEYS[3])
  if #fields ~= 16 or header(KEYS[2]) ~= h then return '' end
  for i = 1, #fields, 2 do c[fields[i]] = tonumber(fields[i + 1]) end
  local time = redis.call('TIME')
  now = time[1] * 1e6 + time[2]
  if now < c.start then
    if c.doubt <= 0 then c.resume = c.start end
    c.start, c.doubt, stepped = now, 2, true
  elseif c.doubt > 0 and now >= c.resume then
    c.start, c.doubt, stepped = c.resume, 0, true
  end
  windows = math.floor((now - c.start) / c.window)
  newer = windows < 2 and KEYS[c.side]
  older = windows < 1 and c.kept == 1 and KEYS[3 - c.side]
end
`

var checkScript = script{source: luaShard + `return h`}

// visitScript takes the header that the bits were worked out for, an intent and
// the bits' offsets. It adds 1 for each key that was held, and 0 for each other.
// It adds nothing if the header has changed or a rotation is not yet done.
var visitScript = script{source: luaShard + `
if h ~= ARGV[2] then return h end
local intent = ARGV[3]
if intent ~= 'look' and (windows > 0 or stepped) then
  if windows > 0 then -- wipe a piece of the older value, in place
    local spare, zeros = KEYS[3 - c.side], string.rep('\0', 4096)
    local size = redis.call('STRLEN', spare)
    for _ = 1, 256 do
      if 6 + c.wiped == size then break end
      local piece = zeros:sub(1, size - 6 - c.wiped)
      redis.call('SETRANGE', spare, 6 + c.wiped, piece)
      c.wiped = c.wiped + #piece
    end
    if 6 + c.wiped == size then
      newer, older = spare, newer
      c.side, c.wiped, c.kept = 3 - c.side, 0, older and 1 or 0
      c.start, c.generation, c.doubt = c.start + windows * c.window, c.generation + windows, c.doubt - windows
      windows = 0
    end
  end
  for field, value in pairs(c) do redis.call('HSET', KEYS[3], field, string.format('%.0f', value)) end
  if windows > 0 then return h end
end

local hashes, offsets, held, call = h:byte(2), cjson.decode(ARGV[4]), {}, redis.call
local function has(key, first)
  for i = first, first + hashes - 1 do
    if call('GETBIT', key, offsets[i]) == 0 then return false end
  end
  return true
end
local function set(key, first)
  local had = true
  for i = first, first + hashes - 1 do
    if call('SETBIT', key, offsets[i], '1') == 0 then had = false end
  end
  return had
end
for first = 1, #offsets, hashes do
  local found = older and has(older, first)
  if intent == 'look' then
    found = found or newer and has(newer, first)
  elseif intent == 'put' or not found then
    found = set(newer, first) or found
  end
  held[#held + 1] = found and '1' or '0'
end
return h .. table.concat(held)
`}

// countScript takes a range of bytes. It adds the generation, and the bits set in
// that range of the newer value and of the older.
var countScript = script{source: luaShard + `
local function count(key) return key and redis.call('BITCOUNT', key, ARGV[2], ARGV[3]) or 0 end
return h .. string.format('%.0f %.0f %.0f', c.generation + windows, count(newer), count(older))
`}

// readScript takes a range of bytes, and adds them.
var readScript = script{source: luaShard + `return h .. redis.call('GETRANGE', KEYS[1], ARGV[2], ARGV[3])`}

// The other scripts take a value's key, and then any temporary keys.

// mergeScript takes a header, an offset and bytes to OR into the value there. It
// returns the value's header, and changes nothing unless that is the same.
var mergeScript = script{source: luaHeader + `
local h = header(KEYS[1])
if h == ARGV[1] then
  redis.call('SET', KEYS[2], ARGV[3])
  redis.call('SET', KEYS[3], redis.call('GETRANGE', KEYS[1], ARGV[2], ARGV[2] + #ARGV[3] - 1))
  redis.call('BITOP', 'OR', KEYS[2], KEYS[2], KEYS[3])
  redis.call('SETRANGE', KEYS[1], ARGV[2], redis.call('GET', KEYS[2]))
  redis.call('DEL', KEYS[2], KEYS[3])
end
return h or ''
`}

// uploadScript takes the offset of a new value's last byte, and an offset and the
// bytes there. With the last of them it replaces the old value. Should the
// caller die first, the new one expires.
var uploadScript = script{source: luaHeader + `
if not header(KEYS[1]) then return '' end
if ARGV[2] == '0' then
  redis.call('SETRANGE', KEYS[2], ARGV[1], '\0')
elseif redis.call('EXISTS', KEYS[2]) == 0 then
  return 'evicted'
end
redis.call('SETRANGE', KEYS[2], ARGV[2], ARGV[3])
if ARGV[2] + #ARGV[3] > tonumber(ARGV[1]) then
  redis.call('RENAME', KEYS[2], KEYS[1])
  redis.call('PERSIST', KEYS[1])
else
  redis.call('EXPIRE', KEYS[2], 60)
end
return 'stored'
`}

// createScript takes a header, and the offset of the value's last byte.
var createScript = script{source: `
if redis.call('EXISTS', KEYS[1]) == 1 then return 'found' end
redis.call('SETRANGE', KEYS[1], ARGV[2], '\0')
redis.call('SETRANGE', KEYS[1], 0, ARGV[1])
return 'created'
`}

// startClockScript takes a window.
var startClockScript = script{source: `
if redis.call('EXISTS', KEYS[1]) == 0 then
  local time = redis.call('TIME')
  redis.call('HSET', KEYS[1], 'window', ARGV[1], 'start', string.format('%.0f', time[1] * 1e6 + time[2]),
    'generation', 0, 'side', 1, 'kept', 0, 'wiped', 0, 'resume', 0, 'doubt', 0)
end
return ''
`}

// swapScript changes a description if it is ARGV[1], and returns what it was.
var swapScript = script{source: `
local was = redis.call('GETRANGE', KEYS[1], 0, 255)
if was == ARGV[1] and was ~= ARGV[2] then redis.call('SET', KEYS[1], ARGV[2]) end
return was
`}

var anyExistsScript = script{source: `return redis.call('EXISTS', unpack(KEYS)) > 0 and 'yes' or ''`}
