package integration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/bloomfilter/bloomfilter"
)

// fillNewestLayers makes each shard act as if it had taken nearly all its keys.
func (s *server) fillNewestLayers() {
	for _, state := range s.Keys(ctx, "*state").Val() {
		s.HSet(ctx, state, "room", 1)
	}
}

// fill writes other programs' keys, until the server evicts or refuses one, or has only some bytes free.
func (s *server) fill(expiry time.Duration, leaveFree int) {
	evicted, limit := s.infoNumber("evicted_keys"), s.infoNumber("maxmemory")
	tag := 0 // which must be this server's, in a cluster
	for strings.HasPrefix(fmt.Sprint(s.Exists(ctx, fmt.Sprintf("{%d}", tag)).Err()), "MOVED") {
		tag++
	}
	for s.infoNumber("evicted_keys") == evicted && (leaveFree == 0 || s.infoNumber("used_memory") < limit-leaveFree) {
		for range 8 {
			err := s.Set(ctx, fmt.Sprintf("cache:{%d}:%d", tag, rand.Int64()), make([]byte, 8000), expiry).Err()
			if redis.IsOOMError(err) {
				return
			}
			check(s.t, err)
		}
	}
}

func (s *server) wantWithinLimit() {
	s.t.Helper()
	if err := s.Set(ctx, "another writer", "", 0).Err(); err != nil || len(s.Keys(ctx, "*reserve*").Val()) > 0 {
		s.t.Fatalf("with %s bytes in use, a write gives %v, or a reserve is left", s.info("used_memory"), err)
	}
}

func TestAWindowDoesNotGrowPastTheServersMemory(t *testing.T) {
	s := startServer(t, programs[0], "--maxmemory", "14mb")
	f := create(t, s.connect(), 2e6, 0.01, layouts["window"]...)
	s.fillNewestLayers()
	wantError(t, f.PutBatch(ctx, keyRange(0, 10), nil), bloomfilter.ErrOverCapacity)
	wantHeld(t, f, keyRange(0, 10))
	s.wantWithinLimit()

	check(t, s.ConfigSet(ctx, "maxmemory", "40mb").Err())
	check(t, f.PutBatch(ctx, keyRange(10, 20), nil))
	if layers := must(f.Stats(ctx)).Layers; layers != 2 {
		t.Errorf("with room again, it has %d layers", layers)
	}
}

func TestWhatCannotFitIsRefusedBeforehand(t *testing.T) {
	for _, policy := range []string{"noeviction", "allkeys-lru", "volatile-lru"} {
		onEachServer(t, func(t *testing.T, s *server) {
			do := s.connect()
			for _, options := range layouts {
				wantError(t, createError(do, 40e6, options...), bloomfilter.ErrTooLarge, "maxmemory")
				s.wantEmpty("a refused creation")
			}
			f := create(t, do, 13e6, 0.01)
			check(t, f.PutBatch(ctx, keyRange(0, 100), nil))
			wantError(t, f.Replace(ctx, localFilter(13e6, nil)), bloomfilter.ErrTooLarge, "maxmemory")
			wantHeld(t, f, keyRange(0, 100))
			check(t, f.Replace(ctx, localFilter(1e6, nil)))
		}, "--maxmemory", "32mb", "--maxmemory-policy", policy)
	}
}

func TestAWarmCacheMakesRoom(t *testing.T) {
	test := func(t *testing.T, s *server) {
		s.fill(time.Hour, 0)
		plain, _, err := bloomfilter.CreateRedisFilter(ctx, s.connect(), "plain", 1e6, 0.01)
		check(t, err)
		s.fill(time.Hour, 0)
		check(t, plain.Replace(ctx, localFilter(1e6, keyRange(0, 100))))
		s.fill(time.Hour, 0)
		window := create(t, s.connect(), 300_000, 0.01, layouts["both"]...)
		s.fill(time.Hour, 0)
		s.fillNewestLayers()
		check(t, window.PutBatch(ctx, keyRange(0, 100), nil))
		s.fill(time.Hour, 0)
		s.moveClocks(time.Hour)
		check(t, window.PutBatch(ctx, keyRange(100, 200), nil))
		if stats := must(window.Stats(ctx)); stats.Layers != 3 || len(s.keys()) < 500 {
			t.Errorf("%+v, beside %d keys", stats, len(s.keys()))
		}
		wantHeld(t, window, keyRange(0, 200))
		wantHeld(t, plain, keyRange(0, 100))
		s.wantWithinLimit()
	}
	onEachServer(t, test, "--maxmemory", "24mb", "--maxmemory-policy", "volatile-lru")
	for _, policy := range []string{"volatile-lfu", "volatile-ttl"} {
		t.Run(policy, func(t *testing.T) {
			test(t, startServer(t, programs[0], "--maxmemory", "24mb", "--maxmemory-policy", policy))
		})
	}
}

func TestACacheWithTooFewKeysToEvictIsNotLeftOverItsLimit(t *testing.T) {
	s := startServer(t, programs[0], "--maxmemory", "16mb", "--maxmemory-policy", "volatile-lru")
	s.fill(0, 3<<20)
	for layout, options := range layouts {
		s.fill(time.Hour, 0)
		wantError(t, createError(s.connect(), 2e6+map[string]int{"plain": 4e6, "shards": 4e6}[layout], options...), bloomfilter.ErrTooLarge, "maxmemory")
		s.wantWithinLimit()
		if left := s.Keys(ctx, "seen*").Val(); len(left) > 0 {
			t.Errorf("%s: %v is left", layout, left)
		}
	}
}

// Redis 8 can give up on the last few keys that it may evict. Here a change of policy stops it.
func TestTheReserveGoesAtOnceWhenTheServerStopsEvicting(t *testing.T) {
	s := startServer(t, programs[0], "--maxmemory", "16mb", "--maxmemory-policy", "volatile-lru")
	s.fill(time.Hour, 2<<20)
	send := s.connect()
	commandsOverTheLimit := 0
	do := func(ctx context.Context, args ...any) (any, error) {
		if strings.Contains(fmt.Sprint(args...), ":reserve:") {
			check(t, s.ConfigSet(ctx, "maxmemory-policy", "noeviction").Err())
		}
		if len(s.Keys(ctx, "*:reserve:*").Val()) > 0 {
			commandsOverTheLimit++
		}
		return send(ctx, args...)
	}
	wantError(t, createError(do, 4e6), bloomfilter.ErrTooLarge, "maxmemory")
	s.wantWithinLimit()
	// Two look at the memory, and the deletion takes two if its script is new to the server.
	if commandsOverTheLimit < 3 || commandsOverTheLimit > 4 {
		t.Errorf("%d commands were sent while the reserve was there", commandsOverTheLimit)
	}
}

func TestReplaceEvictsNoValueOfItsOwn(t *testing.T) {
	s := startServer(t, programs[0], "--maxmemory", "16mb", "--maxmemory-policy", "volatile-lru")
	f := create(t, s.connect(), 3e6, 0.01)
	must(f.Put(ctx, "key-0"))
	check(t, f.Expire(ctx, time.Hour))
	s.fill(0, 2<<20)
	wantError(t, f.Replace(ctx, localFilter(3e6, nil)), bloomfilter.ErrTooLarge)
	wantHeld(t, f, keyRange(0, 1))
}

func TestARotationOnANearlyFullServerTakesOnlyWhatIsFree(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		f := create(t, s.connect(), 2e6, 0.01, layouts["both"]...)
		check(t, f.PutBatch(ctx, keyRange(0, 100), nil))
		s.fill(0, 3<<20)
		s.moveClocks(time.Hour)
		check(t, f.PutBatch(ctx, keyRange(100, 200), nil))
		wantHeld(t, f, keyRange(0, 200))
		s.wantWithinLimit()
	}, "--maxmemory", "32mb")
}

func TestAValueThatIsTooLongForTheServerChangesNothing(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		for layout, options := range layouts {
			wantError(t, createError(s.connect(), 4e6, options...), bloomfilter.ErrTooLarge, "proto-max-bulk-len")
			s.wantEmpty(layout)
		}
		plain, _, err := bloomfilter.CreateRedisFilter(ctx, s.connect(), "plain", 100, 0.01)
		check(t, err)
		wantError(t, plain.Replace(ctx, localFilter(4e6, nil)), bloomfilter.ErrTooLarge, "proto-max-bulk-len")

		f := create(t, s.connect(), 250_000, 0.01, layouts["window"]...)
		s.fillNewestLayers()
		wantError(t, f.PutBatch(ctx, keyRange(0, 10), nil), bloomfilter.ErrOverCapacity)
		wantHeld(t, open(s.connect()), keyRange(0, 10))

		check(t, s.ConfigSet(ctx, "proto-max-bulk-len", "10mb").Err())
		check(t, plain.Replace(ctx, localFilter(4e6, nil)))
		check(t, s.ConfigSet(ctx, "proto-max-bulk-len", "1mb").Err())
		wantError(t, plain.PutBatch(ctx, keyRange(0, 10), nil), bloomfilter.ErrTooLarge, "proto-max-bulk-len")
	}, "--proto-max-bulk-len", "1mb")
}
