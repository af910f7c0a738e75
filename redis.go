package bloomfilter

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// A RedisDo sends one command to Redis or Valkey and returns its reply, or its
// error reply as an error. It must be safe for concurrent use. With go-redis
// its body is:
//
//	return client.Do(ctx, args...).Result()
//
// Every command is an EVAL or EVALSHA, and every argument is a string. It does no
// harm if the client sends a command twice. A panic becomes the call's error.
type RedisDo func(ctx context.Context, args ...any) (any, error)

// A RedisFilter is a Bloom filter that every process with the same name and
// server shares. A plain one, with no shards or window, is a Redis string that
// holds exactly Guava's snapshot. It follows any snapshot that replaces that value.
//
//	seen, _, err := bloomfilter.CreateRedisFilter(ctx, do, "seen", 1_000_000, 1e-6)
//	...
//	isNew, err := seen.PutIfAbsent(ctx, "event-1")
//
// A filter of which part is gone gives [ErrLost]. One that is whole, but lacks
// keys that it had, gives [ErrRolledBack]. A command that fails on the way is sent
// again for a few seconds. If a put still fails, its key may be stored or not.
//
// It takes the keys that a [BloomFilter] does, and is safe for concurrent use.
// Calls that are made at once share round trips. It keeps no goroutine while it
// is idle, and needs no closing. The zero value returns [ErrUninitialized].
type RedisFilter struct {
	do          RedisDo
	description redisDescription
	shards      []*redisShard
	rolledBack  *atomic.Bool // set once any shard has shown a rollback
}

// WithShards spreads a [RedisFilter]'s keys over n values, from 1 to 4096, for
// Redis Cluster or to pass Redis's limit of 512 MiB for one value.
func WithShards(n int) Option {
	return func(o *options) {
		o.given |= shardsOption
		o.shards = n
	}
}

// WithWindow makes a [RedisFilter] remember a key for at least one window after
// its last Put and forget it within two, by the server's clock. Its expected
// insertions are then those of one window. Like a [RotatingFilter] it grows in a
// burst, as far as any [WithMaxBytes] allows, and shrinks again afterwards.
func WithWindow(window time.Duration) Option {
	return func(o *options) {
		o.given |= windowOption
		o.window = window
	}
}

// Put adds key, or renews it under [WithWindow], and reports whether it was
// certainly not held. Of any number of processes that race to put one new key,
// exactly one gets true. A windowed filter that needs to grow and cannot returns
// [ErrOverCapacity], beside a valid result.
func (f *RedisFilter) Put(ctx context.Context, key any) (bool, error) {
	return f.askOne(ctx, key, putOrRenew)
}

// PutIfAbsent is Put, but does not renew a key that may be held. Without a
// window the two are the same.
func (f *RedisFilter) PutIfAbsent(ctx context.Context, key any) (bool, error) {
	return f.askOne(ctx, key, putIfAbsent)
}

// MightContain reports whether key may have been put. False with no error is
// certain; true is not.
func (f *RedisFilter) MightContain(ctx context.Context, key any) (bool, error) {
	return f.askOne(ctx, key, lookUp)
}

// PutBatch puts each key, in order, and sets added[i] to what Put says of keys[i].
// keys is as for [BloomFilter.PutBatch]. added is nil, or at least as long.
//
// A batch is not atomic. After an error, added is still true for each key that
// was found to be new, and any other key may be new or not.
func (f *RedisFilter) PutBatch(ctx context.Context, keys any, added []bool) error {
	return f.askBatch(ctx, keys, added, putOrRenew)
}

// PutIfAbsentBatch is [RedisFilter.PutBatch], but does not renew a key that may
// be held. added must be at least as long as keys.
func (f *RedisFilter) PutIfAbsentBatch(ctx context.Context, keys any, added []bool) error {
	return f.askBatch(ctx, keys, added, putIfAbsent)
}

// MightContainBatch is as [BloomFilter.MightContainBatch]. After an error the
// results mean nothing.
func (f *RedisFilter) MightContainBatch(ctx context.Context, keys any, results []bool) error {
	return f.askBatch(ctx, keys, results, lookUp)
}

// keys returns what hashes the filter's keys. It is nil for the zero value.
func (f *RedisFilter) keys() *keyHasher {
	if f.shards == nil {
		return nil
	}
	return plainKeys
}

func (f *RedisFilter) askOne(ctx context.Context, key any, op operation) (bool, error) {
	d, err := f.keys().digest(key)
	if err != nil {
		return false, err
	}
	s := f.shards[f.description.shardOf(d)]
	return s.coalescers[op].ask(ctx, d)
}

func (f *RedisFilter) askBatch(ctx context.Context, keys any, results []bool, op operation) error {
	b, err := f.keys().batch(keys)
	if err != nil {
		return err
	}
	if results == nil && op == putOrRenew {
		results = make([]bool, b.count)
	}
	if err := b.checkRoom(results); err != nil {
		return err
	}
	digests := make([][]Digest, len(f.shards))
	places := make([][]int, len(f.shards)) // of each shard's keys in the batch
	for place, d := range b.hash(make([]Digest, b.count), 0) {
		i := f.description.shardOf(d)
		digests[i] = append(digests[i], d)
		places[i] = append(places[i], place)
	}
	return inParallel(len(f.shards), func(i int) error {
		answers := make([]bool, len(digests[i]))
		err := f.shards[i].askAll(ctx, digests[i], answers, op)
		for j, place := range places[i] {
			results[place] = answers[j]
		}
		return err
	})
}

// shardsAtOnce bounds the connections that one call takes.
const shardsAtOnce = 8

// inParallel calls work for each shard, and returns the first error. It returns
// ErrOverCapacity, which promises valid results, only if there is no other.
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

	var overCapacity error
	for _, err := range errs {
		if err == ErrOverCapacity {
			overCapacity = err
		} else if err != nil {
			return err
		}
	}
	return overCapacity
}

// Stats describes all values together, and has the server count their bits.
// Layers and Generation are the highest of any shard.
func (f *RedisFilter) Stats(ctx context.Context) (Stats, error) {
	if f.shards == nil {
		return Stats{}, ErrUninitialized
	}
	var all Stats
	for _, s := range f.shards {
		one, err := s.stats(ctx)
		if err != nil {
			return Stats{}, err
		}
		all.Bits += one.Bits
		all.SetBits += one.SetBits
		all.Bytes += one.Bytes
		all.ApproximateCount = addCounts(all.ApproximateCount, one.ApproximateCount)
		all.EstimatedFPP += one.EstimatedFPP / float64(len(f.shards)) // a key meets only one shard
		if one.Layers > all.Layers {
			all.Layers = one.Layers
			all.HashFunctions = one.HashFunctions
		}
		all.Generation = max(all.Generation, one.Generation)
	}
	if all.Bits > 0 {
		all.FillRatio = float64(all.SetBits) / float64(all.Bits)
	}
	return all, nil
}

// MarshalText always fails, so that JSON cannot save a RedisFilter as {}. Its
// keys are in Redis.
func (RedisFilter) MarshalText() ([]byte, error) {
	return nil, errorf(ErrInvalidArgument, "a RedisFilter is not marshalled; keep its name, or save its Snapshot")
}

// The rest of this file puts and looks up keys in one shard, and grows or rotates the shard
// when a put needs that.

// askAll sets each result to what Put or MightContain returns. It stops at any
// error but ErrOverCapacity.
func (s *redisShard) askAll(ctx context.Context, digests []Digest, results []bool, op operation) (overCapacity error) {
	for from := 0; from < len(digests); {
		answered, err := s.ask(ctx, digests[from:], results[from:], op)
		if answered == 0 {
			return err
		}
		if err != nil {
			overCapacity = err
		}
		from += answered
	}
	return overCapacity
}

// ask is an askFunc for one operation.
func (s *redisShard) ask(ctx context.Context, digests []Digest, results []bool, op operation) (answered int, err error) {
	var answers string
	if op == lookUp {
		answers, err = s.lookUp(ctx, digests)
	} else {
		answers, err = s.put(ctx, digests, op)
	}
	if err != nil && err != ErrOverCapacity {
		return 0, err
	}
	if len(answers) == 0 || len(answers) > len(digests) {
		return 0, errorf(ErrInvalidArgument, "the RedisDo returned %d answers for %d keys", len(answers), len(digests))
	}
	for i := range answers {
		results[i] = answers[i] == '1'
	}
	return len(answers), err
}

func (s *redisShard) lookUp(ctx context.Context, digests []Digest) (answers string, err error) {
	err = s.untilUnchanged(func(e expectation) error {
		if len(e.view.layers) == 0 { // every key has expired
			_, err := s.run(ctx, e, checkScript, nil)
			answers = string(make([]byte, len(digests)))
			return err
		}
		shape, offsets := e.view.bitsOf(digests)
		reply, err := s.run(ctx, e, lookupScript, nil, shape, offsets)
		answers = reply.payload
		return err
	})
	return answers, err
}

// put may return ErrOverCapacity beside its answers.
func (s *redisShard) put(ctx context.Context, digests []Digest, op operation) (answers string, err error) {
	w := s.beginWrite()
	defer w.end()
	renew := ""
	if op == putOrRenew {
		renew = "renew"
	}
	err = s.untilUnchanged(func(e expectation) error {
		if err := s.prepareForPut(ctx, e); err != nil {
			return err
		}
		shape, offsets := e.view.bitsOf(digests)
		reply, err := s.run(ctx, e, putScript, nil, shape, offsets, w.sender.name, w.sequence, renew)
		if err != nil || reply.payload == "" {
			return err
		}
		if reply.payload[0] == '+' {
			w.acknowledge()
		}
		if time.Since(w.start) > trustedReplyLife {
			return redisError(errSlowPut)
		}
		answers = reply.payload[1:]
		if e.view.layout.Current.Overfull || e.view.layout.Older.Overfull {
			return ErrOverCapacity
		}
		return nil
	})
	return answers, err
}

var errSlowPut = errors.New("the key is stored, but the put took so long that the server may have forgotten its first answer")

// bitsOf returns the arguments of luaLayers, for as many digests as fit in a command.
func (v *shardView) bitsOf(digests []Digest) (shape, offsets string) {
	counts := []byte{byte(v.current)}
	bitsPerKey := 0
	for _, h := range v.layers {
		counts = append(counts, byte(h.hashes))
		bitsPerKey += h.hashes
	}
	digests = digests[:min(len(digests), 1+redisProbes/bitsPerKey)]

	const longestOffset = len(`"4294967295",`)
	text := make([]byte, 0, 1+longestOffset*bitsPerKey*len(digests))
	text = append(text, '[')
	for _, d := range digests {
		for _, h := range v.layers {
			text = appendOffsets(text, h, d)
		}
	}
	text[len(text)-1] = ']'
	return string(counts), string(text)
}

// The server keeps each sender's latest reply for at least ten minutes: see
// luaNewRecord. A handle counts on that for only half as long.
const trustedReplyLife = 5 * time.Minute

// A sender makes one write at a time, and numbers them. The server keeps the
// latest number and its answers, so a write that arrives twice is done once.
type sender struct {
	name   string
	writes int64
}

// firstSequence gives every sequence number twelve digits.
const firstSequence = 1e11

// A write is one use of a sender, however often it is sent.
type write struct {
	shard    *redisShard
	sender   *sender
	sequence string // of fixed width, so that the server can compare it as text
	start    time.Time

	lastReceipt int64 // the latest one when the write began
}

func (s *redisShard) beginWrite() write {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idleSenders) == 0 {
		name := newToken()
		s.idleSenders = append(s.idleSenders, &sender{name: name})
	}
	last := len(s.idleSenders) - 1
	chosen := s.idleSenders[last]
	s.idleSenders = s.idleSenders[:last]
	chosen.writes++
	return write{s, chosen, decimal(firstSequence + chosen.writes), time.Now(), s.lastReceipt}
}

// acknowledge keeps the write's receipt. It drops those from before the write
// began, because a server that still has this write has them too.
func (w write) acknowledge() {
	s := w.shard
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.receipts) > 0 && s.receipts[0].serial <= w.lastReceipt {
		s.receipts = s.receipts[1:]
	}
	s.lastReceipt++
	s.receipts = append(s.receipts, receipt{w.sender.name + w.sequence, s.lastReceipt, w.start})
}

func (w write) end() {
	s := w.shard
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idleSenders = append(s.idleSenders, w.sender)
}

// prepareForPut gives errChanged after it has stored whatever a put needs first: a
// state, a new generation or another layer. Lookups need none of them, and so
// work on a server that is full.
func (s *redisShard) prepareForPut(ctx context.Context, e expectation) error {
	v := e.view
	switch {
	case s.filter.description.window == 0:
		return s.ensureState(ctx, e)
	case v.current == 0 || v.noRoom:
		return s.grow(ctx, e)
	case v.layout.Start != v.stored.Start: // the server's clock has stepped
		return s.relayout(ctx, e, v.layout, "")
	}
	return nil
}

// grow adds a layer. If neither the cap nor the server has room for one, the
// newest layer takes every key from now on.
func (s *redisShard) grow(ctx context.Context, e expectation) error {
	grown, fits := e.view.layout.withNextLayer(s.filter.description.redisParameters)
	if fits && e.view.current > 0 { // a generation's first layer was allowed for at creation
		err := checkFreeMemory(ctx, s.filter.do, s.prefix.state(), grown.Current.newest().size())
		if err != nil && !errors.Is(err, ErrTooLarge) {
			return err
		}
		fits = err == nil
	}
	if fits {
		return s.relayout(ctx, e, grown, decimal(grown.Current.Capacity))
	}
	overfull := e.view.layout
	overfull.Current.Overfull = true
	return s.relayout(ctx, e, overfull, decimal(noRoomLimit))
}

func (g redisGeneration) newest() header { return g.Layers[len(g.Layers)-1].header() }

// relayout stores a layout, frees the layers whose time is up, and allocates any
// new one. room is the newest layer's, or "" to leave that as it is. Whether this
// call or another was first, the result is errChanged.
func (s *redisShard) relayout(ctx context.Context, e expectation, next shardLayout, room string) error {
	revision := newToken()
	keys := s.expiredKeys(e.view)
	args := []string{decimal(int64(len(e.view.keys))), revision, next.text(), room}
	if len(next.Current.Layers) > e.view.current {
		h := next.Current.newest()
		keys = append(keys, s.prefix.layer(next.Side, e.view.current))
		args = append(args, h.text(), h.lastOffset())
	}
	if _, err := s.run(ctx, e, relayoutScript, keys, args...); err != nil {
		return err
	}
	if _, err := s.check(ctx); err != nil {
		return err
	}
	return errChanged
}

// setCap stores a new byte cap. A generation that was past the old one tries to
// grow again at the next put.
func (s *redisShard) setCap(ctx context.Context, maxBytes int64) error {

	return s.untilUnchanged(func(e expectation) error {
		next := e.view.layout
		if next.MaxBytes == maxBytes {
			return nil
		}
		room := ""
		if next.Current.Overfull {
			room = "0"
		}
		next.MaxBytes = maxBytes
		next.Current.Overfull = false
		next.Older.Overfull = false
		return s.relayout(ctx, e, next, room)
	})
}

func (s *redisShard) stats(ctx context.Context) (stats Stats, err error) {
	err = s.untilUnchanged(func(e expectation) error {
		stats = Stats{Generation: e.view.layout.Generation}
		for layer := len(e.view.layers); layer >= 1; layer-- {
			h := e.view.layers[layer-1]
			counted := summary{header: h}
			for start := int64(headerSize); start < h.size(); start += redisCounted {
				reply, err := s.run(ctx, e, countScript, nil, decimal(int64(layer)), decimal(start), decimal(start+redisCounted-1))
				if err != nil {
					return err
				}
				counted.setBits += parseNumber(reply.payload)
			}
			stats.add(counted)
		}
		_, err := s.run(ctx, e, checkScript, nil) // which an empty shard needs
		return err
	})
	return stats, err
}
