package bloomfilter

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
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
	group      keyGroup
	allocator  allocator
	coalescers [putIfAbsent + 1]coalescer // by operation

	writeTurns chan struct{} // has a token for each write that is under way

	mu          sync.Mutex
	known       expectation
	expiresAt   int64     // when a plain value's state was last due to expire, by the server's clock; 0 for never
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

// A shardView is the shard's values as of one reply. It never changes.
type shardView struct {
	revision string
	stored   shardLayout
	layout   shardLayout // stored, as of the server's time
	room     int64       // keys that the newest layer could still take, or noRoomLimit

	layers      []header // the current generation's and then the older one's, each newest first
	current     int      // how many of them are the current generation's
	keys        []string // the state, the layers, and any description
	signatures  string
	from, until string // the server's times between which layout holds; "" for always
}

func newRedisShard(f *RedisFilter, index int) *redisShard {
	s := &redisShard{filter: f, index: index, writeTurns: make(chan struct{}, maxSenders)}
	if f.description.plain() {
		s.group = plainKeyGroup(f.description.name)
		s.known.view = s.plainView("", f.description.header)
	} else {
		s.group = shardKeyGroup(f.description.name, index)
		s.known.view = &shardView{revision: "unread", keys: []string{s.group.state()}} // which no state matches
	}
	s.allocator = allocator{do: f.do, group: s.group, own: s.footprint}
	for op := range s.coalescers {
		op := operation(op)
		s.coalescers[op].send = func(ctx context.Context, digests []Digest, results []bool) (int, error) {
			return s.ask(ctx, digests, results, op)
		}
	}
	return s
}

func (s *redisShard) plainView(revision string, h header) *shardView {
	v := &shardView{revision: revision, current: 1, keys: []string{s.group.state()}}
	v.addLayer(s.filter.description.name, h)
	return v
}

func (s *redisShard) layeredView(found difference, stored shardLayout) *shardView {
	d := s.filter.description
	v := &shardView{revision: found.revision, stored: stored, layout: stored, room: found.room, keys: []string{s.group.state()}}
	if d.window != 0 {
		var until int64
		v.layout, until = stored.at(found.now, d.windowDuration())
		v.from = decimal(v.layout.Start)
		v.until = decimal(until)
	}
	for _, layer := range s.group.layersOf(v.layout) {
		v.addLayer(layer.key, layer.header)
	}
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

// lastValue tells a script which of its keys is the view's last, when more follow.
func (v *shardView) lastValue() string { return decimal(int64(len(v.keys))) }

// expect returns what the next command must find.
func (s *redisShard) expect() expectation {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.receipts, receipt.isTooOld) {
		s.setReceipts(slices.DeleteFunc(s.receipts, receipt.isTooOld))
	}
	return s.known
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
	expiresAt int64
	writes    int64
	payload   string
}

// run runs a script that starts with luaExpectation.
func (s *redisShard) run(ctx context.Context, e expectation, script *script, moreKeys []string, args ...string) (shardReply, error) {
	if s.filter.shared.rolledBack.Load() {
		return shardReply{}, s.filter.rollbackError()
	}
	v := e.view
	keys := append(slices.Clip(v.keys), moreKeys...)
	allArgs := make([]string, 0, 7+len(args))
	allArgs = append(allArgs, e.id, decimal(e.writes), e.receipts, v.revision, v.signatures, v.from, v.until)
	allArgs = append(allArgs, args...)
	text, err := script.run(ctx, s.filter.do, s.group.home, keys, allArgs...)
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
	expiresAt, rest, _ := strings.Cut(rest, " ")
	writes, payload, _ := strings.Cut(rest, " ")
	reply := shardReply{parseNumber(expiresAt), parseNumber(writes), payload}
	s.saw(e.id, reply)
	return reply, nil
}

// saw takes up a reply, unless the handle has moved on to another identity.
func (s *redisShard) saw(id string, reply shardReply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id == s.known.id {
		s.known.writes = max(s.known.writes, reply.writes)
		s.expiresAt = reply.expiresAt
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

// checkScript answers the server's time in microseconds.
var checkScript = newScript(luaExpectation + `
if not asExpected(#KEYS) then return difference() end
return success(string.format('%d', now()))
`)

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
	newID := adoptedID + newToken()
	if _, err := s.check(ctx); err != nil { // so that nothing is written beside a damaged value
		return err
	}
	if _, err := identifyScript.run(ctx, s.filter.do, s.group.home, e.view.keys, "", newID); err != nil {
		return err
	}
	if _, err := s.check(ctx); err != nil {
		return err
	}
	return errChanged
}

// shardsAtOnce bounds the connections that one call takes.
const shardsAtOnce = 8

// inParallel calls work for each shard, and returns the gravest error.
func inParallel(shards int, work func(shard int) error) error {
	if shards == 1 {
		return work(0)
	}
	errs := make([]error, shards)
	var workers sync.WaitGroup
	for first := range min(shards, shardsAtOnce) {
		workers.Go(func() {
			for i := first; i < shards; i += shardsAtOnce {
				errs[i] = work(i)
			}
		})
	}
	workers.Wait()

	var gravest error
	for _, err := range errs {
		gravest = graver(gravest, err)
	}
	return gravest
}

// graver returns the first of two errors. But ErrOverCapacity promises valid
// results, so it gives way to any other.
func graver(first, second error) error {
	if first == nil || first == ErrOverCapacity && second != nil {
		return second
	}
	return first
}
