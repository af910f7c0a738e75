package bloomfilter

import (
	"context"
	"strings"
)

// This file works out what has happened when a command finds something unexpected.

// A difference is what a script found instead of what was expected.
type difference struct {
	id         string
	writes     int64
	intact     bool // whether the expected writes and receipts are all there
	now        int64
	room       int64 // keys that the newest layer can still take, or noRoomLimit
	revision   string
	layout     string
	signatures string
}

const noRoomLimit = -1

func parseDifference(text string) difference {
	var fields [8]string
	copy(fields[:], strings.SplitN(text, " ", len(fields)))
	return difference{
		id:         fields[0],
		writes:     parseNumber(fields[1]),
		intact:     fields[2] == "1",
		now:        parseNumber(fields[3]),
		room:       parseNumber(fields[4]),
		revision:   fields[5],
		layout:     fields[6],
		signatures: fields[7],
	}
}

// follow returns errChanged once the handle has taken up what was found. If it
// must not, it returns ErrLost or ErrRolledBack.
func (s *redisShard) follow(ctx context.Context, sent expectation, found difference) error {
	view, whole := s.viewOf(sent, found)
	if !whole {
		return s.filter.explainLoss(ctx)
	}
	rolledBack := s.updateUnlessRolledBack(sent, found, view)
	if !rolledBack {
		return errChanged
	}
	s.filter.shared.rolledBack.Store(true)
	if found.id == sent.id || found.id == "" { // so no other handle has noticed yet
		s.filter.tellOtherHandles(ctx, s, found.id)
	}
	return s.filter.rollbackError()
}

// viewOf returns the values that were found, and whether they are whole as far
// as this reply shows.
func (s *redisShard) viewOf(sent expectation, found difference) (v *shardView, whole bool) {
	if s.filter.description.plain() {
		h, ok := peekHeader([]byte(found.signatures))
		if !ok {
			return nil, false
		}
		v = s.plainView(found.revision, h)
		return v, found.signatures == v.signatures
	}
	layout, ok := parseLayout(found.layout)
	if !ok || found.id == "" || layout.Creation != s.filter.description.creation {
		return nil, false
	}
	v = s.layeredView(found, layout)
	askedForTheseValues := found.revision == sent.view.revision && v.signatures == sent.view.signatures
	return v, !askedForTheseValues || found.signatures == v.signatures
}

// updateUnlessRolledBack takes up what was found, unless it lacks writes that this handle has seen.
func (s *redisShard) updateUnlessRolledBack(sent expectation, found difference, view *shardView) (rolledBack bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known.id != sent.id {
		return false // another call has moved the handle on, so the next attempt will tell
	}
	switch {
	case found.id == sent.id:
		if !found.intact {
			return true
		}
	case sent.opened && !s.isOutsideSet(found):
		return true
	default:
		s.known.writes = 0
		s.expiresAt = 0
		s.setReceipts(nil)
	}
	s.known.id = found.id
	s.known.view = view
	s.known.writes = max(s.known.writes, found.writes)
	return false
}

// isOutsideSet reports whether a plain value that has lost the state which this handle
// knew is just one more SET by another program. It is if the handle has seen no write. It
// also is if that state was due to expire: the value would have gone with it, unless renewed.
func (s *redisShard) isOutsideSet(found difference) bool {
	onlyEverSet := found.id == "" || strings.HasPrefix(found.id, adoptedID)
	const clockSlack = 2000 // microseconds, since expiry goes by whole milliseconds
	stateExpired := s.expiresAt != 0 && found.now >= s.expiresAt-clockSlack
	return onlyEverSet && (s.known.writes == 0 || stateExpired)
}

// tellOtherHandles gives every shard a new identity, which no open handle expects.
// If that fails, each handle still notices its own losses.
func (f *RedisFilter) tellOtherHandles(ctx context.Context, noticed *redisShard, foundID string) {
	newID := newToken()
	inParallel(len(f.shards), func(i int) error {
		e := f.shards[i].expect()
		oldID := e.id
		if f.shards[i] == noticed {
			oldID = foundID
		}
		_, err := identifyScript.run(ctx, f.do, f.shards[i].group.home, e.view.keys, oldID, newID)
		return err
	})
}

// identifyScript changes a state's identity if it is oldID. With "" it makes the
// state of a plain value. A full server allows an HDEL, and then lets the script finish.
var identifyScript = newScript(luaSetExpiry + `
local stateKey, value = unpack(KEYS)
local oldID, newID = unpack(ARGV)
if (redis.call('HGET', stateKey, 'id') or '') ~= oldID then return '' end
if oldID == '' and redis.call('EXISTS', value) == 0 then return '' end
redis.call('HDEL', stateKey, 'id')
redis.call('HSET', stateKey, 'id', newID)
if oldID == '' and redis.call('PTTL', value) >= 0 then
  redis.call('HSET', stateKey, 'expires', '1')
  setExpiry(stateKey, redis.call('PTTL', value))
end
return ''
`)

func (f *RedisFilter) rollbackError() error {
	return errorf(ErrRolledBack, "%q has lost writes, or was mended or created anew, since this handle opened it; open it again to accept what is there", f.description.name)
}

// explainLoss returns the error for a shard that is not whole. That is no loss if
// the name now belongs to another filter.
func (f *RedisFilter) explainLoss(ctx context.Context) error {
	name := f.description.name
	found, err := readDescription(ctx, f.do, name)
	switch {
	case err != nil:
		return err
	case found.stage == absent && f.description.plain():
		return errorf(ErrLost, "%q is gone; publish it again with Replace or SET, or start an empty one with CreateRedisFilter", name)
	case found.plain() && f.description.plain():
		return errChanged // it has just been published again
	case found.stage != absent && found.creation != f.description.creation:
		f.shared.rolledBack.Store(true)
		return f.rollbackError()
	}
	return partlyLost(name)
}

func (s *redisShard) explainWrongType(ctx context.Context) error {
	err := s.filter.explainLoss(ctx)
	if err == errChanged { // the plain value is sound, so it must be the state
		return errorf(ErrLost, "%q must be a hash, and is not; delete that key alone, and open the filter again", s.group.state())
	}
	return err
}

func partlyLost(name string) error {
	return errorf(ErrLost, "part of %q is gone or damaged; CreateRedisFilter makes what is gone again, empty", name)
}
