package bloomfilter

import (
	"context"
	"sync"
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
type RedisDo func(ctx context.Context, args ...interface{}) (interface{}, error)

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
	rolledBack  *uint32 // atomic; 1 once any shard has shown a rollback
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
func (f *RedisFilter) Put(ctx context.Context, key interface{}) (bool, error) {
	return f.askOne(ctx, key, putOrRenew)
}

// PutIfAbsent is Put, but does not renew a key that may be held. Without a
// window the two are the same.
func (f *RedisFilter) PutIfAbsent(ctx context.Context, key interface{}) (bool, error) {
	return f.askOne(ctx, key, putIfAbsent)
}

// MightContain reports whether key may have been put. False with no error is
// certain; true is not.
func (f *RedisFilter) MightContain(ctx context.Context, key interface{}) (bool, error) {
	return f.askOne(ctx, key, lookUp)
}

// PutBatch puts each key, in order, and sets added[i] to what Put says of keys[i].
// keys is as for [BloomFilter.PutBatch]. added is nil, or at least as long.
//
// A batch is not atomic. After an error, added is still true for each key that
// was found to be new, and any other key may be new or not.
func (f *RedisFilter) PutBatch(ctx context.Context, keys interface{}, added []bool) error {
	return f.askBatch(ctx, keys, added, putOrRenew)
}

// PutIfAbsentBatch is [RedisFilter.PutBatch], but does not renew a key that may
// be held. added must be at least as long as keys.
func (f *RedisFilter) PutIfAbsentBatch(ctx context.Context, keys interface{}, added []bool) error {
	return f.askBatch(ctx, keys, added, putIfAbsent)
}

// MightContainBatch is as [BloomFilter.MightContainBatch]. After an error the
// results mean nothing.
func (f *RedisFilter) MightContainBatch(ctx context.Context, keys interface{}, results []bool) error {
	return f.askBatch(ctx, keys, results, lookUp)
}

// keys returns what hashes the filter's keys. It is nil for the zero value.
func (f *RedisFilter) keys() *keyHasher {
	if f.shards == nil {
		return nil
	}
	return plainKeys
}

func (f *RedisFilter) askOne(ctx context.Context, key interface{}, op operation) (bool, error) {
	d, err := f.keys().digest(key)
	if err != nil {
		return false, err
	}
	s := f.shards[f.description.shardOf(d)]
	return s.coalescers[op].ask(ctx, d)
}

func (f *RedisFilter) askBatch(ctx context.Context, keys interface{}, results []bool, op operation) error {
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
	for first := 0; first < smaller(shards, shardsAtOnce); first++ {
		workers.Add(1)
		go func(first int) {
			defer workers.Done()
			for i := first; i < shards; i += shardsAtOnce {
				errs[i] = work(i)
			}
		}(first)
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
		if one.Generation > all.Generation {
			all.Generation = one.Generation
		}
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
