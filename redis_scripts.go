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

// These keep each command to about a millisecond of the server's time.
const (
	redisPiece  = 256 << 10 // bytes that one command moves
	redisGrowth = 1 << 20   // bytes that one adds to a new value, or counts
	redisProbes = 1800      // bits that one visits; Lua can pass 8,000 arguments
)

// A temporary key lasts this long after its last use, should its maker die.
const luaKeepAwhile = `redis.call('PEXPIRE', KEYS[2], 60000)`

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
    c.kept = 0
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

local hashes, offsets, count, held = h:byte(2), {}, 0, {}
for offset in ARGV[4]:gmatch('%d+') do
  count = count + 1
  offsets[count] = offset
end
count = count / hashes
for i = 1, count do held[i] = '0' end

local function visit(key, writing, all)
  local args, n, visited = {}, 0, {}
  for i = 1, count do
    if all or held[i] == '0' then
      visited[#visited + 1] = i
      for j = (i - 1) * hashes + 1, i * hashes do
        if writing then
          args[n + 1] = 'SET' args[n + 2] = 'u1' args[n + 3] = offsets[j] args[n + 4] = '1' n = n + 4
        else
          args[n + 1] = 'GET' args[n + 2] = 'u1' args[n + 3] = offsets[j] n = n + 3
        end
      end
    end
  end
  local bits = redis.call(writing and 'BITFIELD' or 'BITFIELD_RO', key, unpack(args))
  for v, i in ipairs(visited) do
    local j, last = (v - 1) * hashes + 1, v * hashes
    while j <= last and bits[j] == 1 do j = j + 1 end
    if j > last then held[i] = '1' end
  end
end
if older then visit(older) end
if newer then visit(newer, intent ~= 'look', intent == 'put') end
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

// The other scripts take a value's key and then temporary keys.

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

// uploadScript takes an offset and the bytes of a new value there. Once that is
// whole it replaces the old one.
var uploadScript = script{source: luaHeader + `
if not header(KEYS[1]) then return '' end
if redis.call('STRLEN', KEYS[2]) < tonumber(ARGV[1]) then return 'evicted' end
redis.call('SETRANGE', KEYS[2], ARGV[1], ARGV[2])
if header(KEYS[2]) then
  redis.call('RENAME', KEYS[2], KEYS[1])
  redis.call('PERSIST', KEYS[1])
else
  ` + luaKeepAwhile + `
end
return 'stored'
`}

// growScript takes a header and a size, and returns nothing until the value exists.
var growScript = script{source: `
if redis.call('EXISTS', KEYS[1]) == 1 then
  redis.call('DEL', KEYS[2])
  return 'found'
end
local size = math.min(redis.call('SETRANGE', KEYS[2], 0, ARGV[1]) + ` + strconv.Itoa(redisGrowth) + `, tonumber(ARGV[2]))
redis.call('SETRANGE', KEYS[2], size - 1, '\0')
if size < tonumber(ARGV[2]) then
  ` + luaKeepAwhile + `
  return ''
end
redis.call('RENAME', KEYS[2], KEYS[1])
redis.call('PERSIST', KEYS[1])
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
