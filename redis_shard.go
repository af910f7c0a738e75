package bloomfilter

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"
)

// A redisShard is one handle's knowledge of the keys in one cluster slot: a state,
// and the values that hold the bits. A plain filter has one shard.
//
// Every command says what the handle expects to find, and does nothing if the
// server has something else. The handle then works out what has happened. It
// follows a new layout or a replaced value, and reports a loss or a rollback.
type redisShard struct {
	filter     *RedisFilter
	index      int
	prefix     keyPrefix
	coalescers [putIfAbsent + 1]coalescer // by operation

	mu          sync.Mutex
	known       expectation
	receipts    []receipt // oldest first
	lastReceipt int64     // the serial number of the latest
	idleSenders []*sender
}

// An expectation is what a command must find.
type expectation struct {
	opened   bool   // false until the first reply, which is believed
	id       string // changes when the filter is created anew or rolled back; "" if there is no state
	writes   int64  // the highest count seen, which must never fall
	receipts string
	view     *shardView
}

// adoptedID starts the identity of a state that was made beside a value which
// someone else had SET.
const adoptedID = "set-"

// A receipt names a write that the server acknowledged. The count of writes can
// catch up after a rollback, but a lost write's record does not come back.
type receipt struct {
	text   string // the sender's name and sequence number
	serial int64
	at     time.Time
}

// A shardView is the shard's values as of one reply. It never changes.
type shardView struct {
	revision string
	stored   shardLayout
	layout   shardLayout // stored, as of the server's time
	noRoom   bool        // whether the newest layer was full

	layers      []header // the current generation's and then the older one's, each newest first
	current     int      // how many of them are the current generation's
	keys        []string // the state, the layers, and any description
	signatures  string
	from, until string // the server's times between which layout holds; "" for always
}

func newRedisShard(f *RedisFilter, index int) *redisShard {
	s := &redisShard{filter: f, index: index}
	if f.description.plain() {
		s.prefix = plainPrefix(f.description.name)
		s.known.view = s.plainView("", f.description.header)
	} else {
		s.prefix = shardPrefix(f.description.name, index)
		s.known.view = &shardView{revision: "unread", keys: []string{s.prefix.state()}} // which no state matches
	}
	for op := range s.coalescers {
		op := operation(op)
		s.coalescers[op].send = func(ctx context.Context, digests []Digest, results []bool) (int, error) {
			return s.ask(ctx, digests, results, op)
		}
	}
	return s
}

func (s *redisShard) plainView(revision string, h header) *shardView {
	v := &shardView{revision: revision, current: 1, keys: []string{s.prefix.state()}}
	v.addLayer(s.filter.description.name, h)
	return v
}

func (s *redisShard) layeredView(found difference, stored shardLayout) *shardView {
	d := s.filter.description
	v := &shardView{revision: found.revision, stored: stored, layout: stored, noRoom: found.room == 0, keys: []string{s.prefix.state()}}
	if d.window != 0 {
		var until int64
		v.layout, until = stored.at(found.now, d.windowDuration())
		v.from = decimal(v.layout.Start)
		v.until = decimal(until)
	}
	s.eachLayer(v.layout, v.addLayer)
	v.current = len(v.layout.Current.Layers)
	if s.index == 0 {
		v.keys = append(v.keys, d.name)
		v.signatures += signature(d.text(), int64(len(d.text())))
	}
	return v
}

func (v *shardView) addLayer(key string, h header) {
	v.layers = append(v.layers, h)
	v.keys = append(v.keys, key)
	v.signatures += signature(h.text(), h.size())
}

// eachLayer goes through a layout's layers, from the newest to the oldest.
func (s *redisShard) eachLayer(l shardLayout, fn func(key string, h header)) {
	for i := len(l.Current.Layers) - 1; i >= 0; i-- {
		fn(s.prefix.layer(l.Side, i), l.Current.Layers[i].header())
	}
	for i := len(l.Older.Layers) - 1; i >= 0; i-- {
		fn(s.prefix.layer(1-l.Side, i), l.Older.Layers[i].header())
	}
}

// expiredKeys lists the layers that are still stored, but whose time is up.
func (s *redisShard) expiredKeys(v *shardView) (keys []string) {
	inUse := map[string]bool{}
	for _, key := range v.keys {
		inUse[key] = true
	}
	s.eachLayer(v.stored, func(key string, _ header) {
		if !inUse[key] {
			keys = append(keys, key)
		}
	})
	return keys
}

// expect returns what the next command must find.
func (s *redisShard) expect() expectation {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.receipts) > 0 && time.Since(s.receipts[0].at) > trustedReplyLife {
		s.receipts = s.receipts[1:]
	}
	e := s.known
	for _, r := range s.receipts {
		e.receipts += r.text
	}
	return e
}

// errChanged says that a command found something else than expected, and that
// the handle has followed. The work must start again from a new expectation.
var errChanged = errors.New("the filter changed at each of many attempts; " +
	"a window must be longer than a round trip, and a value must not be replaced faster than it can be read")

// untilUnchanged calls work with a new expectation for as long as it gives errChanged.
func (s *redisShard) untilUnchanged(work func(e expectation) error) error {
	const maxChanges = 200
	for range maxChanges {
		if err := work(s.expect()); err != errChanged {
			return err
		}
	}
	return redisError(errChanged)
}

// A shardReply is what a script answers when it has found what was expected.
type shardReply struct {
	writes  int64
	payload string
}

// run runs a script that starts with luaExpectation.
func (s *redisShard) run(ctx context.Context, e expectation, script *script, moreKeys []string, args ...string) (shardReply, error) {
	if s.filter.rolledBack.Load() {
		return shardReply{}, s.filter.rollbackError()
	}
	v := e.view
	keys := append(slices.Clip(v.keys), moreKeys...)
	allArgs := make([]string, 0, 7+len(args))
	allArgs = append(allArgs, e.id, decimal(e.writes), e.receipts, v.revision, v.signatures, v.from, v.until)
	allArgs = append(allArgs, args...)
	text, err := script.run(ctx, s.filter.do, keys, allArgs...)
	if err == errWrongType {
		return shardReply{}, s.explainWrongType(ctx)
	}
	if err != nil {
		return shardReply{}, err
	}
	status, rest, _ := strings.Cut(text, " ")
	if status != "=" {
		return shardReply{}, s.follow(ctx, e, parseDifference(rest))
	}
	writes, payload, _ := strings.Cut(rest, " ")
	reply := shardReply{parseNumber(writes), payload}
	s.sawWrites(e.id, reply.writes)
	return reply, nil
}

func (s *redisShard) sawWrites(id string, writes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id == s.known.id && writes > s.known.writes {
		s.known.writes = writes
	}
}

// check brings the handle up to date, and returns the server's time in microseconds.
func (s *redisShard) check(ctx context.Context) (now int64, err error) {
	err = s.untilUnchanged(func(e expectation) error {
		reply, err := s.run(ctx, e, checkScript, nil)
		now = parseNumber(reply.payload)
		return err
	})
	return now, err
}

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
	accepted := s.accept(sent, found, view)
	if accepted {
		return errChanged
	}
	s.filter.rolledBack.Store(true)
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

// accept takes up what was found, unless it lacks writes that this handle has seen.
func (s *redisShard) accept(sent expectation, found difference, view *shardView) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known.id != sent.id {
		return true // another call has moved the handle on, so the next attempt will tell
	}
	if !found.intact {
		return false
	}
	if found.id != sent.id && sent.opened {
		// To a handle that has seen no write, such a value is just one more outside SET.
		onlyEverSet := found.id == "" || strings.HasPrefix(found.id, adoptedID)
		if !onlyEverSet || s.known.writes > 0 {
			return false
		}
	}
	s.known.id = found.id
	s.known.view = view
	if found.writes > s.known.writes {
		s.known.writes = found.writes
	}
	return true
}

// open believes whatever the server has.
func (s *redisShard) open(ctx context.Context) error {
	if _, err := s.check(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known.opened = true
	return nil
}

// ensureState gives errChanged after it has made the state of a plain value, which
// has none until this library first writes to it.
func (s *redisShard) ensureState(ctx context.Context, e expectation) error {
	if e.id != "" {
		return nil
	}
	token := newToken()
	if _, err := s.check(ctx); err != nil { // so that nothing is written beside a damaged value
		return err
	}
	if _, err := identifyScript.run(ctx, s.filter.do, e.view.keys, "", adoptedID+token); err != nil {
		return err
	}
	if _, err := s.check(ctx); err != nil {
		return err
	}
	return errChanged
}

// tellOtherHandles gives every shard a new identity, which no open handle expects.
// If that fails, each handle still notices its own losses.
func (f *RedisFilter) tellOtherHandles(ctx context.Context, noticed *redisShard, foundID string) {
	token := newToken()
	inParallel(len(f.shards), func(i int) error {
		e := f.shards[i].expect()
		if f.shards[i] == noticed {
			e.id = foundID
		}
		_, err := identifyScript.run(ctx, f.do, e.view.keys, e.id, token)
		return err
	})
}

func (f *RedisFilter) rollbackError() error {
	return errorf(ErrRolledBack, "%q has lost writes, or was created anew, since this handle opened it; open it again to accept what is there", f.description.name)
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
		f.rolledBack.Store(true)
		return f.rollbackError()
	}
	return partlyLost(name)
}

func (s *redisShard) explainWrongType(ctx context.Context) error {
	err := s.filter.explainLoss(ctx)
	if err == errChanged { // the plain value is sound, so it must be the state
		return errorf(ErrLost, "%q must be a hash, and is not; delete that key alone, and open the filter again", s.prefix.state())
	}
	return err
}

func partlyLost(name string) error {
	return errorf(ErrLost, "part of %q is gone or damaged; call DeleteRedisFilter and CreateRedisFilter, and put the keys again", name)
}
