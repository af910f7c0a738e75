package bloomfilter

import (
	"context"
	"fmt"
	"io"
	"log/slog"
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
// A filter of which part is gone gives [ErrLost], until [CreateRedisFilter] mends it.
// One that is whole, but lacks keys that it had, gives [ErrRolledBack]. A command that
// fails on the way is sent again for a few seconds. If a put still fails, its key may
// be stored or not.
//
// It takes the keys that a [BloomFilter] does, and is safe for concurrent use.
// Calls that are made at once share round trips. It keeps no goroutine while it
// is idle, and needs no closing. The zero value returns [ErrUninitialized].
type RedisFilter struct {
	do          RedisDo
	description redisDescription
	shards      []*redisShard
	shared      *handleState
}

// A handleState is what a RedisFilter learns after it is opened, apart from what its shards do.
type handleState struct {
	rolledBack atomic.Bool // set once any shard has shown a rollback
	servers    atomic.Pointer[[]string]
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
// exactly one gets true. A windowed filter that is overfilled returns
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

// MarshalText always fails, so that JSON cannot save a RedisFilter as {}. Its
// keys are in Redis.
func (RedisFilter) MarshalText() ([]byte, error) {
	return nil, errorf(ErrInvalidArgument, "a RedisFilter is not marshalled; keep its name, or save its Snapshot")
}

// String returns one line of the filter's name and size, as last seen. It does not
// ask the server.
func (f RedisFilter) String() string {
	if f.shards == nil {
		return describe("RedisFilter", Stats{})
	}
	var bytes int64
	for _, s := range f.shards {
		for _, layer := range s.expect().view.layers {
			bytes += layer.bitSize() / 8
		}
	}
	d := f.description
	return fmt.Sprintf("RedisFilter{name=%.80q bytes=%d shards=%d window=%v}", d.name, bytes, d.shards, d.windowDuration())
}

// Format prints what String returns, whatever the verb.
func (f RedisFilter) Format(s fmt.State, _ rune) { io.WriteString(s, f.String()) }

// LogValue logs what String returns.
func (f RedisFilter) LogValue() slog.Value { return logLine(f) }
