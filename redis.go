package bloomfilter

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A RedisDo sends one command to Redis or Valkey and returns its reply, or its
// error reply as an error. It must be safe for concurrent use. With go-redis
// its body is:
//
//	return client.Do(ctx, args...).Result()
type RedisDo func(ctx context.Context, args ...interface{}) (interface{}, error)

// A RedisFilter is a Bloom filter that every process with the same name and
// server shares. A plain one is a single Redis string that holds exactly Guava's
// snapshot, and it follows any valid snapshot that replaces that value.
//
// A value that is gone or is not a whole snapshot gives [ErrLost], and never an
// answer. After any other error, a key that was being put may be stored or not.
//
// It takes the keys that a [BloomFilter] does, and is safe for concurrent use.
// Calls that are made at once share round trips. It keeps no goroutine while it
// is idle, and needs no closing. The zero value returns [ErrUninitialized].
type RedisFilter struct {
	layout redisLayout
	shards []*redisShard
}

// WithShards spreads a [RedisFilter]'s keys over n values, from 1 to 4096, for
// Redis Cluster or to pass Redis's limit of 512 MiB for one value.
func WithShards(n int) Option {
	return func(o *options) { o.given, o.shards = o.given|shardsOption, n }
}

// WithWindow makes a [RedisFilter] remember a key for at least one window after
// its last Put and forget it within two, by the server's clock. Its expected
// insertions are then those of one window. Unlike a [RotatingFilter], it does
// not grow in a burst.
func WithWindow(window time.Duration) Option {
	return func(o *options) { o.given, o.window = o.given|windowOption, window }
}

// CreateRedisFilter makes an empty filter under name, or joins the one that is
// there. Of any number of racing calls, exactly one reports created, which means
// that the filter starts empty.
//
// A filter with other parameters gives [ErrIncompatible]. Anything else under
// the name, or a filter of which part is lost, gives [ErrLost] and stays as it is.
func CreateRedisFilter(ctx context.Context, do RedisDo, name string, expectedInsertions int, errorRate float64, options ...Option) (f *RedisFilter, created bool, err error) {
	want, err := planRedis(name, expectedInsertions, errorRate, options)
	if err != nil {
		return nil, false, err
	}
	f = newRedisFilter(do, want)
	found, err := readLayout(ctx, do, name)
	if err == nil && (found.absent() || found == want.building()) {
		if created, err = f.create(ctx); err == nil {
			found, err = readLayout(ctx, do, name)
		}
	}
	if err == nil && !found.absent() && found != want {
		err = errorf(ErrIncompatible, "Redis has %q with %v, and this call asks for %v; open it with OpenRedisFilter, or use another name", name, found, want)
	}
	if err == nil {
		err = f.verify(ctx)
	}
	if err != nil {
		return nil, false, err
	}
	return f, created, nil
}

// OpenRedisFilter joins the filter under name, whatever its parameters. If there
// is none it gives [ErrLost].
func OpenRedisFilter(ctx context.Context, do RedisDo, name string) (*RedisFilter, error) {
	found, err := readLayout(ctx, do, name)
	if err != nil {
		return nil, err
	} else if found.absent() || found.unfinished {
		return nil, errorf(ErrLost, "Redis has no finished filter under %q; make one with CreateRedisFilter", name)
	}
	f := newRedisFilter(do, found)
	if err := f.verify(ctx); err != nil {
		return nil, err
	}
	return f, nil
}

func newRedisFilter(do RedisDo, l redisLayout) *RedisFilter {
	f := &RedisFilter{layout: l}
	for i := 0; i < l.shards; i++ {
		s := &redisShard{do: do, keys: l.keys(i), layout: &f.layout}
		if s.header.Store(l.header); i == 0 && !l.plain() {
			s.description = l.description()
		}
		f.shards = append(f.shards, s)
	}
	return f
}

func (f *RedisFilter) verify(ctx context.Context) error {
	for _, s := range f.shards {
		if _, _, err := s.run(ctx, &checkScript); err != nil {
			return err
		}
	}
	return nil
}

// create can be run by many callers at once, and again after a failure. Each
// step makes only what is missing, and one caller takes the last.
func (f *RedisFilter) create(ctx context.Context) (created bool, err error) {
	l, do := f.layout, f.shards[0].do
	if l.plain() {
		return createValue(ctx, do, l.name, l.header)
	}
	// Shards are made after their description, so any without one are what is
	// left of a lost filter. Filling the gaps would hide the loss.
	var leftovers string
	for i := 0; i < l.shards && leftovers == "" && err == nil; i++ {
		leftovers, err = anyExistsScript.run(ctx, do, l.keys(i))
	}
	if err != nil {
		return false, err
	}
	describe := func(from, to string) (string, error) { return swapScript.run(ctx, do, []string{l.name}, from, to) }
	building, was := l.building().description(), ""
	if leftovers == "" {
		was, err = describe("", building)
	} else if was, err = describe("", ""); was == "" && err == nil {
		err = l.lost()
	}
	if err != nil || was != "" && was != building {
		return false, err
	}
	for _, s := range f.shards {
		for _, key := range s.keys[:l.generations()] {
			if _, err := createValue(ctx, do, key, l.header); err != nil {
				return false, err
			}
		}
		if l.window != 0 {
			if _, err := startClockScript.run(ctx, do, s.keys[2:3], decimal(l.window)); err != nil {
				return false, err
			}
		}
	}
	was, err = describe(building, l.description())
	return was == building, err
}

func createValue(ctx context.Context, do RedisDo, key string, h header) (created bool, err error) {
	reply, err := createScript.run(ctx, do, []string{key}, h.text(), decimal(h.size()-1))
	return reply == "created", err
}

// besideKey returns a key in the same cluster slot as another.
func besideKey(key, suffix string) string {
	if open := strings.IndexByte(key, '{'); open < 0 || strings.IndexByte(key[open:], '}') < 2 { // no hash tag
		key = "{" + key + "}"
	}
	return key + ":" + suffix
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// Put adds key, or renews it under [WithWindow], and reports whether it was
// certainly not held. Of any number of processes that race to put one new key,
// exactly one gets true.
func (f *RedisFilter) Put(ctx context.Context, key interface{}) (bool, error) {
	return f.visit(ctx, key, putOrRenew)
}

// PutIfAbsent is Put, but does not renew a key that may be held. Without a
// window the two are the same.
func (f *RedisFilter) PutIfAbsent(ctx context.Context, key interface{}) (bool, error) {
	return f.visit(ctx, key, putIfAbsent)
}

// MightContain reports whether key may have been put. False with no error is
// certain; true is not.
func (f *RedisFilter) MightContain(ctx context.Context, key interface{}) (bool, error) {
	return f.visit(ctx, key, lookUp)
}

// PutBatch puts each key, in order, and sets added[i] to what Put says of keys[i].
// keys is as for [BloomFilter.PutBatch]. added is nil, or at least as long. A
// batch is not atomic: after an error, added is true for the keys known to be new.
func (f *RedisFilter) PutBatch(ctx context.Context, keys interface{}, added []bool) error {
	return f.visitBatch(ctx, keys, added, putOrRenew)
}

// MightContainBatch is as [BloomFilter.MightContainBatch]. After an error the
// results mean nothing.
func (f *RedisFilter) MightContainBatch(ctx context.Context, keys interface{}, results []bool) error {
	return f.visitBatch(ctx, keys, results, lookUp)
}

func (f *RedisFilter) visit(ctx context.Context, key interface{}, to operation) (bool, error) {
	if f.shards == nil {
		return false, ErrUninitialized
	}
	d, err := DigestOf(key)
	if err != nil {
		return false, err
	}
	s := f.shards[f.layout.shardOf(d)]
	return s.lanes[to].visit(ctx, d, func(ctx context.Context, digests []Digest, results []bool) error {
		return s.visit(ctx, digests, results, to)
	})
}

// shardsAtOnce bounds the connections that one batch takes.
const shardsAtOnce = 8

func (f *RedisFilter) visitBatch(ctx context.Context, keys interface{}, results []bool, to operation) error {
	if f.shards == nil {
		return ErrUninitialized
	}
	b, err := plainKeys.batch(keys)
	if results == nil && to != lookUp {
		results = make([]bool, b.count)
	}
	if err == nil {
		err = b.checkRoom(results)
	}
	if err != nil {
		return err
	}
	type part struct {
		digests []Digest
		places  []int
		err     error
	}
	parts := make([]part, len(f.shards))
	for i, d := range b.hash(make([]Digest, b.count), 0) {
		p := &parts[f.layout.shardOf(d)]
		p.digests, p.places = append(p.digests, d), append(p.places, i)
	}
	var wg sync.WaitGroup
	turns := make(chan struct{}, shardsAtOnce)
	for i := range parts {
		if p, s := &parts[i], f.shards[i]; p.digests != nil {
			wg.Add(1)
			turns <- struct{}{}
			go func() {
				defer wg.Done()
				answers := make([]bool, len(p.digests))
				p.err = s.visit(ctx, p.digests, answers, to)
				for j, place := range p.places {
					results[place] = answers[j]
				}
				<-turns
			}()
		}
	}
	wg.Wait()
	for _, p := range parts {
		if p.err != nil {
			return p.err
		}
	}
	return nil
}

// A redisShard is the keys in one cluster slot that hold part of a filter.
type redisShard struct {
	do          RedisDo
	layout      *redisLayout
	keys        []string
	description string       // if it is among the keys
	header      atomic.Value // as last seen
	lanes       [putIfAbsent + 1]lane
}

// run runs a shard's script, and returns the value's header and what follows it.
func (s *redisShard) run(ctx context.Context, script *script, args ...string) (header, string, error) {
	reply, err := script.run(ctx, s.do, s.keys, append([]string{s.description}, args...)...)
	if err != nil {
		return header{}, "", err
	}
	h, ok := peekHeader([]byte(reply[:smaller(len(reply), headerSize)]))
	if !ok {
		return h, "", s.layout.lost()
	} else if h != s.header.Load().(header) {
		s.header.Store(h)
	}
	return h, reply[headerSize:], nil
}

// visit sets each result to what Put or MightContain returns.
func (s *redisShard) visit(ctx context.Context, digests []Digest, results []bool, to operation) error {
	var offsets []byte
	for len(digests) > 0 {
		h := s.header.Load().(header)
		some := digests[:smaller(len(digests), redisProbes/h.hashes)]
		offsets = h.appendOffsets(extend(offsets[:0], 13*h.hashes*len(some)+1)[:0], some)
		_, held, err := s.run(ctx, &visitScript, h.text(), [...]string{"look", "put", "absent"}[to], string(offsets))
		if err != nil {
			return err
		}
		if len(held) == len(some) { // or else ask again
			for i := range some {
				results[i] = (held[i] == '1') == (to == lookUp)
			}
			digests, results = digests[len(some):], results[len(some):]
		}
	}
	return nil
}

// appendOffsets lists the keys' bits as Redis numbers them: from the top of each
// byte, so from the top of each big-endian word. The server splits a JSON array
// faster than as many arguments, and needs no conversion if it holds strings.
func (h header) appendOffsets(text []byte, digests []Digest) []byte {
	words := uint64(h.words)
	reciprocal := reciprocalOf(h.words)
	text = append(text, '[')
	for _, d := range digests {
		for i := 0; i < h.hashes; i++ {
			probe := h.scheme.probes(d).at(i)
			bit := 64*wordIndex(probe, words, reciprocal) + probe%64
			text = append(strconv.AppendUint(append(text, '"'), 8*headerSize+(bit^63), 10), '"', ',')
		}
	}
	text[len(text)-1] = ']'
	return text
}

func (h header) text() string {
	data := h.bytes()
	return string(data[:])
}
