package integration

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bloomfilter/bloomfilter"
)

// moveClocks has the effect of setting the server's clock forward.
func (s *server) moveClocks(by time.Duration) {
	for _, key := range s.keys() {
		if strings.HasSuffix(key, ":clock") {
			check(s.t, s.HIncrBy(ctx, key, "start", -by.Microseconds()).Err())
			check(s.t, s.HIncrBy(ctx, key, "resume", -by.Microseconds()).Err())
		}
	}
}

func TestAWindowRemembersForOneAndForgetsWithinTwo(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		f, random := create(t, s.connect(), 1000, 1e-6, layouts["both"]...), rand.New(rand.NewPCG(1, 1))
		now, stored := 10*time.Hour, map[int]time.Duration{}
		for step := range 2000 {
			if random.IntN(8) == 0 {
				by := []time.Duration{7, 29, 61, 119, 1000}[random.IntN(1+random.IntN(5))] * time.Minute
				s.moveClocks(by)
				now += by
			}
			key, held := random.IntN(10), false
			age := now - stored[key]
			switch random.IntN(3) {
			case 0:
				held = must(f.MightContain(ctx, key))
			case 1:
				held, stored[key] = !must(f.Put(ctx, key)), now
			default:
				if held = !must(f.PutIfAbsent(ctx, key)); !held {
					stored[key] = now
				}
			}
			if age < time.Hour && !held || age >= 2*time.Hour && held {
				t.Fatalf("step %d: held is %v at age %v", step, held, age)
			}
		}
	})
}

func TestAWindowGoesByTheServersOwnClock(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		const window = 100 * time.Millisecond
		f := create(t, s.connect(), 100, 1e-6, bloomfilter.WithWindow(window))
		start := time.Now()
		must(f.Put(ctx, "a"))
		eventually(t, "the key to be forgotten", func() bool { return !must(f.MightContain(ctx, "a")) })
		if time.Since(start) < window || !must(f.Put(ctx, "a")) || must(f.Stats(ctx)).Generation < 2 {
			t.Errorf("forgotten after %v, with %+v", time.Since(start), must(f.Stats(ctx)))
		}
	})
}

func TestAClockThatStepsBackLosesNothingAndStopsNothing(t *testing.T) {
	const year = 365 * 24 * time.Hour
	s := startServer(t, programs[0])
	f := create(t, s.connect(), 100, 1e-6, layouts["window"]...)
	must(f.Put(ctx, "key-0"))
	s.moveClocks(-year)
	must(f.Put(ctx, "key-1"))
	s.moveClocks(year)
	wantHeld(t, f, keyRange(0, 2))

	must(f.Put(ctx, "key-2"))
	s.moveClocks(-year)
	must(f.Put(ctx, "key-3"))
	if s.moveClocks(2 * time.Hour); countHeld(t, f, keyRange(0, 4)) != 0 {
		t.Error("rotation has stopped")
	}
}

func TestAnInterruptedRotationIsFinishedByTheNextCall(t *testing.T) {
	s, cut := startServer(t, programs[0]), errors.New("cable cut")
	f := create(t, s.connect(), 3e6, 0.01, layouts["window"]...) // several pieces
	check(t, f.PutBatch(ctx, keyRange(0, 2000), nil))
	s.moveClocks(time.Hour)
	check(t, f.PutBatch(ctx, keyRange(2000, 4000), nil))
	s.moveClocks(time.Hour)
	broken := must(bloomfilter.OpenRedisFilter(ctx, before(s.connect(), func(n int) error { return map[int]error{4: cut}[n] }), "seen"))
	wantError(t, errorOf(broken.Put(ctx, "a")), cut)
	wantHeld(t, f, keyRange(2000, 4000))
	must(f.Put(ctx, "a"))
	wantHeld(t, f, keyRange(2000, 4000))
	if stats := must(f.Stats(ctx)); countHeld(t, f, keyRange(0, 2000)) != 0 || stats.ApproximateCount > 2005 || stats.Generation != 2 {
		t.Errorf("the old generation is not wiped: %+v", stats)
	}
}

// The golden layout has two shards and a window of 200 years, and holds key-0 to
// key-39, of which the last 20 are in the newer generation.
func TestTheGoldenLayoutOpens(t *testing.T) {
	var golden struct {
		Strings map[string][]byte
		Hashes  map[string]map[string]string
	}
	check(t, json.Unmarshal(must(os.ReadFile("../testdata/redis_layout_v1.json")), &golden))
	s := startServer(t, programs[0])
	for key, value := range golden.Strings {
		s.Set(ctx, key, value, 0)
	}
	for key, fields := range golden.Hashes {
		s.HSet(ctx, key, fields)
	}
	f := must(bloomfilter.OpenRedisFilter(ctx, s.connect(), "seen"))
	wantHeld(t, f, keyRange(0, 40))
	check(t, f.PutBatch(ctx, keyRange(20, 40), nil))
	for key, value := range golden.Strings {
		if !bytes.Equal(s.value(key), value) {
			t.Errorf("%s has changed", key)
		}
	}
}
