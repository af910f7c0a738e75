package integration

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bloomfilter/bloomfilter"
)

// moveClocks has the effect of setting the server's clock forward.
func (s *server) moveClocks(by time.Duration) {
	for _, key := range s.Keys(ctx, "*state").Val() {
		var layout map[string]any
		decoder := json.NewDecoder(strings.NewReader(s.HGet(ctx, key, "layout").Val()))
		decoder.UseNumber()
		if decoder.Decode(&layout) != nil || layout["start"] == nil {
			continue
		}
		for _, field := range []string{"start", "former_start"} {
			if moment, ok := layout[field].(json.Number); ok {
				layout[field] = must(moment.Int64()) - by.Microseconds()
			}
		}
		check(s.t, s.HSet(ctx, key, "layout", must(json.Marshal(layout)), "revision", rand.Int64()).Err())
	}
}

func TestAWindowHoldsItsRateInABurstAndGivesTheMemoryBack(t *testing.T) {
	s := startServer(t, programs[0])
	replica := startReplica(t, s)
	for _, layout := range []string{"window", "both"} {
		s.FlushAll(ctx)
		f := create(t, s.connect(), 4000, 1e-9, layouts[layout]...)
		planned := must(f.Stats(ctx)).Bytes
		keys := keyRange(0, 20000)
		added := make([]bool, len(keys))
		together(4, func(i int) {
			check(t, open(s.connect()).PutIfAbsentBatch(ctx, keys[5000*i:][:5000], added[5000*i:]))
		})
		burst := must(f.Stats(ctx))
		if i := slices.Index(added, false); i >= 0 || burst.EstimatedFPP > 1e-9 || burst.Layers != 3 {
			t.Errorf("%s: key %d is a repeat, with %+v", layout, i, burst)
		}
		s.moveClocks(time.Hour)
		check(t, f.PutIfAbsentBatch(ctx, keys[:100], added))
		if slices.Contains(added[:100], true) {
			t.Errorf("%s: a key of the last window is new", layout)
		}
		s.moveClocks(time.Hour)
		check(t, f.PutBatch(ctx, keyRange(-20, 0), nil))
		var stored int64
		for _, key := range s.Keys(ctx, "*[ab][0-9]").Val() {
			stored += s.StrLen(ctx, key).Val() - 6
		}
		if stored != 2*planned || countHeld(t, f, keys[:100]) > 0 {
			t.Errorf("%s: %d bytes are stored for a plan of %d, or a key was renewed", layout, stored, planned)
		}
	}

	s.FlushAll(ctx)
	f := create(t, s.connect(), 10e6, 0.01, layouts["window"]...)
	sent := s.infoNumber("master_repl_offset")
	for range 3 {
		s.moveClocks(time.Hour)
		must(f.Put(ctx, "a"))
	}
	if sent = s.infoNumber("master_repl_offset") - sent; sent > 10000 || replica.info("master_link_status") != "up" {
		t.Errorf("three rotations sent %d bytes to the replica", sent)
	}
}

func TestAWindowPastItsCapStoresEveryKeyAndSaysSo(t *testing.T) {
	s := startServer(t, programs[0])
	const maxBytes = 20000
	capped := append([]bloomfilter.Option{bloomfilter.WithMaxBytes(maxBytes)}, layouts["both"]...)
	create(t, s.connect(), 1000, 0.01, capped...)
	f := open(s.connect())
	added := make([]bool, 10000)
	wantError(t, f.PutBatch(ctx, keyRange(0, 10000), added), bloomfilter.ErrOverCapacity)
	wantError(t, errorOf(f.Put(ctx, "a")), bloomfilter.ErrOverCapacity)
	wantHeld(t, f, keyRange(0, 10000))
	if bytes := must(f.Stats(ctx)).Bytes; bytes > maxBytes/2 || !slices.Contains(added[9900:], true) {
		t.Errorf("a generation has %d bytes, or the last keys got no answer", bytes)
	}

	capped[0] = bloomfilter.WithMaxBytes(100 * maxBytes)
	create(t, s.connect(), 1000, 0.01, capped...)
	for window := range 2 { // the overfilled layer answers in its own window and the next
		wantError(t, f.PutBatch(ctx, keyRange(10000*window, 10000*window+20000), nil), bloomfilter.ErrOverCapacity, "window has passed")
		if stats := must(f.Stats(ctx)); stats.Bytes < maxBytes || stats.EstimatedFPP < 0.01 {
			t.Errorf("it has not grown, or holds its rate: %+v", stats)
		}
		create(t, s.connect(), 1000, 0.01, capped...)
		s.moveClocks(time.Hour)
	}
	check(t, f.PutBatch(ctx, keyRange(-100, 0), nil))
}

func TestAHigherCapEndsTheErrorOfAWindowThatIsBarelyOverfilled(t *testing.T) {
	s := startServer(t, programs[0])
	for _, rotations := range []time.Duration{0, 1} {
		s.FlushAll(ctx)
		f := create(t, s.connect(), 1000, 0.01, bloomfilter.WithWindow(time.Hour), bloomfilter.WithMaxBytes(20000))
		for key := 0; errorOf(f.Put(ctx, key)) == nil; {
			key++
		}
		s.moveClocks(rotations * time.Hour)
		create(t, s.connect(), 1000, 0.01, bloomfilter.WithWindow(time.Hour), bloomfilter.WithMaxBytes(2e6))
		check(t, f.PutBatch(ctx, keyRange(0, 10000), nil))
		if rate := must(f.Stats(ctx)).EstimatedFPP; rate > 0.01 {
			t.Errorf("the rate is %v", rate)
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
