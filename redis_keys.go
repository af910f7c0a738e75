package bloomfilter

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
)

// Put adds key, or renews it under [WithWindow], and reports whether it was
// certainly not held. Of any number of processes that race to put one new key,
// exactly one gets true.
func (f *RedisFilter) Put(ctx context.Context, key interface{}) (bool, error) {
	return f.visit(ctx, key, adding)
}

// PutIfAbsent is Put, but does not renew a key that may be held. Without a
// window the two are the same.
func (f *RedisFilter) PutIfAbsent(ctx context.Context, key interface{}) (bool, error) {
	return f.visit(ctx, key, addingIfAbsent)
}

// MightContain reports whether key may have been put. False with no error is
// certain; true is not.
func (f *RedisFilter) MightContain(ctx context.Context, key interface{}) (bool, error) {
	return f.visit(ctx, key, looking)
}

// PutBatch puts each key, in order, and sets added[i] to what Put says of keys[i].
// keys is as for [BloomFilter.PutBatch]. added is nil, or at least as long. A
// batch is not atomic: after an error, added is true for the keys known to be new.
func (f *RedisFilter) PutBatch(ctx context.Context, keys interface{}, added []bool) error {
	return f.visitBatch(ctx, keys, added, adding)
}

// MightContainBatch is as [BloomFilter.MightContainBatch]. After an error the
// results mean nothing.
func (f *RedisFilter) MightContainBatch(ctx context.Context, keys interface{}, results []bool) error {
	return f.visitBatch(ctx, keys, results, looking)
}

func (f *RedisFilter) visit(ctx context.Context, key interface{}, to intent) (bool, error) {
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

func (f *RedisFilter) visitBatch(ctx context.Context, keys interface{}, results []bool, to intent) error {
	if f.shards == nil {
		return ErrUninitialized
	}
	b, err := newBatch(keys, nil)
	if results == nil && to != looking {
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
	lanes       [addingIfAbsent + 1]lane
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
func (s *redisShard) visit(ctx context.Context, digests []Digest, results []bool, to intent) error {
	var offsets []byte
	for len(digests) > 0 {
		h := s.header.Load().(header)
		some := digests[:smaller(len(digests), redisProbes/h.hashes)]
		offsets = h.appendOffsets(extend(offsets[:0], 13*h.hashes*len(some)+1)[:0], some)
		_, held, err := s.run(ctx, &visitScript, string(h.appendTo(nil)), [...]string{"look", "put", "absent"}[to], string(offsets))
		if err != nil {
			return err
		}
		if len(held) == len(some) { // or else ask again
			for i := range some {
				results[i] = (held[i] == '1') == (to == looking)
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
	reciprocal := reciprocalOf(words)
	text = append(text, '[')
	for _, d := range digests {
		for i := 0; i < h.hashes; i++ {
			probe := h.scheme.probe(d, i)
			bit := 64*wordIndex(probe, words, reciprocal) + probe%64
			text = append(strconv.AppendUint(append(text, '"'), 8*headerSize+(bit^63), 10), '"', ',')
		}
	}
	text[len(text)-1] = ']'
	return text
}
