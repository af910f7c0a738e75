package bloomfilter

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
)

// This file sends a local BloomFilter to a plain filter's value.

// upload calls send with bits that are fit for Redis, and of which none is cleared meanwhile.
func (f *RedisFilter) upload(call string, local *BloomFilter, send func(*redisShard, localBits) error) error {
	s, err := f.plainShard(call, local)
	if err != nil {
		return err
	}
	if local.bits() == nil {
		return ErrUninitialized
	}
	a := local.beginSave()
	defer local.endSave(a)
	if a.scheme == legacy32 {
		return errorf(ErrLegacy, "in Redis it would be read as Guava's and lose keys; call UpgradeLegacy first")
	}
	if err := checkSameEncoding(a.funnel, nil); err != nil {
		return err
	}
	if err := checkRedisSize(a.header().size()); err != nil {
		return err
	}
	return send(s, localBits{a, &local.mu})
}

// Merge adds every key of local, a piece at a time, while others go on putting.
// If the value is replaced meanwhile, it starts again on the new one.
//
// It needs a plain filter, and a compatible one, as for [BloomFilter.Merge]. Redis
// records no Java funnel. After an error the value still has all its keys, and
// some of local's bits. Merging again is safe.
func (f *RedisFilter) Merge(ctx context.Context, local *BloomFilter) error {
	return f.upload("Merge", local, func(s *redisShard, source localBits) error {
		return s.untilUnchanged(func(e expectation) error { return s.merge(ctx, e, source) })
	})
}

func (s *redisShard) merge(ctx context.Context, e expectation, source localBits) error {
	if _, err := s.run(ctx, e, checkScript, nil); err != nil {
		return err
	}
	if err := checkCompatible(e.view.layers[0], source.header()); err != nil {
		return err
	}
	if err := s.ensureState(ctx, e); err != nil {
		return err
	}
	temporary := []string{s.prefix.key("merge:a"), s.prefix.key("merge:b")}
	buffer := make([]byte, min(redisPiece, 8*len(source.words)))
	var guards guardBits
	for word := 0; word < len(source.words); word += redisPiece / 8 {
		piece := source.part(buffer, word, redisPiece)
		setBits := countBits(piece)
		if setBits == 0 {
			continue
		}
		offset := decimal(snapshotSize(int64(word)))
		reply, err := s.run(ctx, e, mergeScript, temporary, string(guards.offsets), offset, string(piece), decimal(setBits))
		if err != nil {
			return err
		}
		e.writes = reply.writes
		guards.collect(word, piece)
	}
	return nil
}

// mergeScript ORs a piece into the value, by way of two temporary keys.
var mergeScript = newScript(luaExpectation + luaSameValue + `
local guards, offset, piece, setBits = unpack(ARGV, firstOwn)
local ours, theirs = unpack(KEYS, 3)
if not sameValue(guards) then return difference() end
call('SET', ours, piece)
call('SET', theirs, call('GETRANGE', value, offset, string.format('%d', offset + #piece - 1)))
call('BITOP', 'OR', ours, ours, theirs)
call('SETRANGE', value, offset, call('GET', ours))
call('UNLINK', ours, theirs)
writes = string.format('%d', writes + setBits)
call('HSET', stateKey, 'writes', writes)
return success('')
`)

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
		if err := checkFreeMemory(ctx, f.do, f.description.name, source.header().size()); err != nil {
			return err
		}
		token := newToken()
		keys := []string{s.prefix.uploads(), s.prefix.key("upload:" + token)}
		err := s.replace(ctx, source, keys, token)
		if err != nil {
			// Clean up even if the caller has gone. Should this fail too, the keys expire.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
			defer cancel()
			abortScript.run(ctx, f.do, keys)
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
	s.receipts = nil
	return nil
}

var errUploadDropped = errorf(ErrTooLarge, "Redis dropped the new value while it was being sent; it needs memory for both")

// replace fills the temporary value, and then publishes it as a new revision.
func (s *redisShard) replace(ctx context.Context, source localBits, keys []string, revision string) error {
	write := func(offset int64, data, mode string) error {
		outcome, err := uploadScript.run(ctx, s.filter.do, keys, decimal(offset), data, mode)
		if outcome == "dropped" {
			return errUploadDropped
		}
		return err
	}
	h := source.header()
	if err := write(h.size()-1, "\x00", "begin"); err != nil {
		return err
	}
	if err := write(0, h.text(), ""); err != nil {
		return err
	}
	buffer := make([]byte, min(redisPiece, 8*h.words))
	for word := 0; word < h.words; word += redisPiece / 8 {
		piece := source.part(buffer, word, redisPiece)
		if err := write(snapshotSize(int64(word)), string(piece), ""); err != nil {
			return err
		}
	}
	return s.publish(ctx, keys, revision)
}

// uploadScript writes to an upload, and lists it. In the mode "begin" it makes the
// value. Should the caller die, both keys expire.
var uploadScript = newScript(`
local uploads, upload = unpack(KEYS)
local offset, data, mode = unpack(ARGV)
if mode ~= 'begin' and redis.call('EXISTS', upload) == 0 then return 'dropped' end
redis.call('SETRANGE', upload, offset, data)
redis.call('HSET', uploads, upload, '')
redis.call('PEXPIRE', uploads, '60000')
redis.call('PEXPIRE', upload, '60000')
return 'stored'
`)

// abortScript removes an upload.
var abortScript = newScript(`
local uploads, upload = unpack(KEYS)
redis.call('UNLINK', upload)
redis.call('HDEL', uploads, upload)
return ''
`)

func (s *redisShard) publish(ctx context.Context, uploadKeys []string, revision string) error {
	w := s.beginWrite()
	defer w.end()
	e := s.expect()
	sender, sequence := w.sender.name, w.sequence
	knownID := cmp.Or(e.id, adoptedID+revision)
	knownWrites := decimal(e.writes)
	keys := append([]string{s.prefix.state(), s.filter.description.name}, uploadKeys...)
	outcome, err := publishScript.run(ctx, s.filter.do, keys, sender, sequence, revision, knownID, knownWrites)
	switch {
	case err != nil:
		return err
	case outcome == "dropped":
		return errUploadDropped
	case outcome == "described":
		return s.filter.rollbackError()
	}
	foundID, writes, _ := strings.Cut(outcome, " ")
	s.adoptIfUnidentified(foundID)
	s.sawWrites(foundID, parseNumber(writes))
	w.acknowledge()
	return nil
}

// publishScript makes an upload the value. A state that is missing gets the identity
// and count of writes that the handle knows. It answers the state's own.
var publishScript = newScript(luaNewRecord + luaSetExpiry + `
local stateKey, value, uploads, upload = unpack(KEYS)
local sender, sequence, revision, knownID, knownWrites = unpack(ARGV)
local state = redis.call('HMGET', stateKey, 'id', 'writes', sender)
local id, writes, previous = state[1] or knownID, state[2] or knownWrites, state[3]
if previous and previous:sub(1, 12) >= sequence then return id .. ' ' .. writes end
if redis.call('GETRANGE', value, '0', '3') == 'BFRD' then return 'described' end
if redis.call('EXISTS', upload) == 0 then return 'dropped' end

local left = redis.call('PTTL', value)
if left == -2 then left = redis.call('PTTL', stateKey) end
redis.call('HDEL', uploads, upload)
redis.call('RENAME', upload, value)
writes = string.format('%d', writes + 1)
redis.call('HSET', stateKey, 'id', id, 'writes', writes, 'revision', revision, sender, newRecord(stateKey, previous, sequence, ''))
if left >= 0 then redis.call('HSET', stateKey, 'expires', '1') end
setExpiry(stateKey, left)
setExpiry(value, left)
return id .. ' ' .. writes
`)

func (s *redisShard) adoptIfUnidentified(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known.id == "" {
		s.known.id = id
	}
}
