package bloomfilter

import (
	"cmp"
	"context"
	"errors"
	"strings"
)

// Replace makes the value local's snapshot, of any size or strategy, in one atomic
// step. Keys that were put only into the old value go with it. The value keeps its
// expiry. Replace also works when the value is gone, so a lost filter can come back
// without ever being empty.
//
// It needs a plain filter. The new value gathers beside the old one, so a server
// without room for both gives [ErrTooLarge]. After an error the value is the old
// one or, if only the last reply was lost, the new one.
func (f *RedisFilter) Replace(ctx context.Context, local *BloomFilter) error {
	return f.upload("Replace", local, func(s *redisShard, source localBits) error {
		if err := s.checkReplaceable(ctx); err != nil {
			return err
		}
		token := newToken()
		keys := []string{s.group.uploads(), s.group.upload(token)}
		err := s.replace(ctx, source, keys, token)
		if err != nil {
			cleanUp(ctx, f.do, s.group.home, abortScript, keys)
		}
		return err
	})
}

// checkReplaceable accepts a value that is sound or gone, but not a damaged one.
func (s *redisShard) checkReplaceable(ctx context.Context) error {
	_, checkErr := s.check(ctx)
	if !errors.Is(checkErr, ErrLost) {
		return checkErr
	}
	found, err := readDescription(ctx, s.filter.do, s.filter.description.name)
	if err != nil || found.stage != absent {
		return checkErr
	}
	// The state may have gone with the value, and this handle gives up its puts anyway.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setReceipts(nil)
	return nil
}

var errUploadDropped = errorf(ErrTooLarge, "Redis dropped the new value while it was being sent; it needs memory for both")

// replace fills the temporary value, and then publishes it as a new revision.
func (s *redisShard) replace(ctx context.Context, source localBits, keys []string, revision string) error {
	// Making room can cost the old value, and its expiry with it.
	deadline, err := deadlineScript.run(ctx, s.filter.do, s.group.home, nil)
	if err != nil {
		return err
	}
	h := source.header()
	need := allocationFor(storedLayer{keys[1], h})
	err = s.allocator.run(ctx, need, func() error {
		return refusalIn(beginUploadScript.run(ctx, s.filter.do, s.group.home, keys, append(need.args(), h.text(), h.lastOffset())...))
	})
	if err != nil {
		return err
	}
	buffer := make([]byte, min(redisPiece, 8*h.words))
	for word := 0; word < h.words; word += redisPiece / 8 {
		piece := source.part(buffer, word, redisPiece)
		offset := decimal(snapshotSize(int64(word)))
		outcome, err := uploadScript.run(ctx, s.filter.do, s.group.home, keys, offset, string(piece))
		if err != nil {
			return err
		}
		if outcome == "dropped" {
			return errUploadDropped
		}
	}
	return s.publish(ctx, keys, revision, deadline)
}

// deadlineScript answers when a value expires, in Unix milliseconds, if it does.
var deadlineScript = newScript(`
local time, left = redis.call('TIME'), redis.call('PTTL', home)
return unlessReplica(left >= 0 and string.format('%d', time[1] * 1000 + math.floor(time[2] / 1000) + left) or '')
`)

// luaUpload lists an upload. Should the caller die, both keys expire.
const luaUpload = `
local uploads, upload = unpack(KEYS)
local function keepUpload()
  redis.call('HSET', uploads, upload, '')
  redis.call('PEXPIRE', uploads, '60000')
  redis.call('PEXPIRE', upload, '60000')
  return ''
end
`

var beginUploadScript = newScript(luaUpload + luaAllocate + `
local bytes, lastBit, header, lastOffset = unpack(ARGV)
local refused = redis.call('EXISTS', upload) == 0 and refusal(bytes, lastBit)
if refused then return unlessReplica(refused) end
allocate(upload, header, lastOffset)
return keepUpload()
`)

var uploadScript = newScript(luaUpload + `
local offset, piece = unpack(ARGV)
if redis.call('EXISTS', upload) == 0 then return unlessReplica('dropped') end
redis.call('SETRANGE', upload, offset, piece)
return keepUpload()
`)

// abortScript removes an upload.
var abortScript = newScript(`
local uploads, upload = unpack(KEYS)
redis.call('UNLINK', upload)
redis.call('HDEL', uploads, upload)
return ''
`)

func (s *redisShard) publish(ctx context.Context, uploadKeys []string, revision, deadline string) error {
	w, err := s.beginWrite(ctx)
	if err != nil {
		return err
	}
	defer w.end()
	e := s.expect()
	sender, sequence := w.sender.name, w.sequence
	knownID := cmp.Or(e.id, adoptedID+revision)
	knownWrites := decimal(e.writes)
	keys := append([]string{s.group.state(), s.filter.description.name}, uploadKeys...)
	outcome, err := publishScript.run(ctx, s.filter.do, s.group.home, keys, sender, sequence, revision, knownID, knownWrites, deadline)
	switch {
	case err != nil:
		return err
	case outcome == "dropped":
		return errUploadDropped
	case outcome == "described":
		return s.filter.rollbackError()
	}
	foundID, rest, _ := strings.Cut(outcome, " ")
	writes, expiresAt, _ := strings.Cut(rest, " ")
	s.adoptIfUnidentified(foundID)
	s.saw(foundID, shardReply{parseNumber(expiresAt), parseNumber(writes), ""})
	w.acknowledge(foundID)
	return nil
}

// publishScript makes an upload the value. A state that is missing gets the identity
// and count of writes that the handle knows. It answers the state's own, and
// when it expires.
var publishScript = newScript(luaNewRecord + luaSetExpiry + `
local stateKey, value, uploads, upload = unpack(KEYS)
local sender, sequence, revision, knownID, knownWrites, deadline = unpack(ARGV)
local state = redis.call('HMGET', stateKey, 'id', 'writes', sender)
local id, writes, previous = state[1] or knownID, state[2] or knownWrites, state[3]
local function outcome()
  local time, left = redis.call('TIME'), redis.call('PTTL', stateKey)
  return string.format('%s %s %d', id, writes, left >= 0 and time[1] * 1e6 + time[2] + 1000 * left or 0)
end
if previous and previous:sub(1, 12) >= sequence then return unlessReplica(outcome()) end
if redis.call('GETRANGE', value, '0', '3') == 'BFRD' then return unlessReplica('described') end
if redis.call('EXISTS', upload) == 0 then return unlessReplica('dropped') end

local left = redis.call('PTTL', value)
if left == -2 then left = redis.call('PTTL', stateKey) end
if left < 0 and deadline ~= '' and redis.call('EXISTS', value) == 0 then
  local time = redis.call('TIME')
  left = math.max(1, deadline - time[1] * 1000 - math.floor(time[2] / 1000))
end
redis.call('HDEL', uploads, upload)
redis.call('RENAME', upload, value)
writes = string.format('%d', writes + 1)
redis.call('HSET', stateKey, 'id', id, 'writes', writes, 'revision', revision, sender, newRecord(stateKey, previous, sequence, ''))
if left >= 0 then redis.call('HSET', stateKey, 'expires', '1') end
setExpiry(stateKey, left)
setExpiry(value, left)
return outcome()
`)

func (s *redisShard) adoptIfUnidentified(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known.id == "" {
		s.known.id = id
	}
}
