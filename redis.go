package bloomfilter

import (
	"context"
	"strconv"
	"strings"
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
	reply, err := createScript.run(ctx, do, []string{key}, string(h.appendTo(nil)), decimal(h.size()-1))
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
