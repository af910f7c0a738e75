package bloomfilter

import (
	"fmt"
	"math"
	"math/rand"
	"reflect"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"
)

func newScalable(t testing.TB, keys int, rate float64, options ...Option) *ScalableFilter {
	t.Helper()
	f, err := NewScalableFilter(keys, rate, options...)
	must(t, err)
	return f
}

// The trials are enough to notice twice the rate, as far down as they can see one.
func TestScalableHoldsItsRateThroughThousandfoldGrowth(t *testing.T) {
	for _, start := range []int{1, 100, 10000} {
		for _, rate := range []float64{0.1, 0.01, 1e-4, 1e-6} {
			start, rate := start, rate
			t.Run(fmt.Sprint(start, " at ", rate), func(t *testing.T) {
				keys, trials := 1000*start, int(50/rate)
				if !*long {
					keys = min(keys, 100000)
				}
				if rate < 1e-4 && (!*long || start != 100) {
					t.Skip("takes 50 million lookups")
				}
				t.Parallel()
				f := newScalable(t, start, rate)
				putNumbers(f, 0, keys)
				positives, s := falsePositives(f, trials), f.Stats()
				wantRate(t, positives, trials, rate)
				if wantRate(t, positives, trials, 1.5*s.EstimatedFPP); s.EstimatedFPP > rate {
					t.Errorf("%+v", s)
				}
				wantNumbers(t, f, 0, min(keys, 100000))
				wantNumbers(t, f, keys-1000, keys)
			})
		}
	}
}

func TestGrowingBatchesEqualOneCallPerKey(t *testing.T) {
	clock := newClock()
	for _, create := range []func() saveable{
		func() saveable { return newScalable(t, 10, 0.01) },
		func() saveable { return newScalable(t, 300000, 1e-9) }, // large enough to be fetched
		func() saveable { return newRotating(t, 10, 0.01, clock) },
	} {
		batched, single := create(), create()
		for kind, keys := range batches(300, 1) {
			clock.advance(window / 3)
			want, results, asked := 0, make([]bool, 300), batches(300, 2)[kind]
			for i := range results {
				if single.Put(reflect.ValueOf(keys).Index(i).Interface()) {
					want++
				}
			}
			if got, err := batched.PutBatch(keys); got != want || err != nil || batched.Stats() != single.Stats() {
				t.Fatalf("%T of %T: %d added, want %d; error %v", batched, keys, got, want, err)
			}
			must(t, batched.MightContainBatch(asked, results))
			for i, got := range results {
				if got != single.MightContain(reflect.ValueOf(asked).Index(i).Interface()) {
					t.Fatalf("%T of %T: result %d is %v", batched, keys, i, got)
				}
			}
		}
	}
	capped, keys := newScalable(t, 1, 0.01, WithMaxBytes(64)), make([]int64, 500)
	for i := range keys {
		keys[i] = int64(i)
	}
	_, err := capped.PutBatch(keys)
	wantError(t, err, ErrOverCapacity)
	wantNumbers(t, capped, 0, 500)
	_, err = new(ScalableFilter).PutBatch(keys)
	wantError(t, err, ErrUninitialized)
	wantError(t, new(RotatingFilter).MightContainBatch(keys, nil), ErrUninitialized)
}

func TestScalableGrowsOnlyForNewKeys(t *testing.T) {
	f := newScalable(t, 1000, 1e-6)
	for round := range 3 {
		for i := range 1000 {
			if f.Put(key(i)) != (round == 0) {
				t.Fatalf("round %d: wrong answer for %s", round, key(i))
			}
		}
	}
	if n := f.Stats().Layers; n != 1 {
		t.Errorf("%d layers at capacity, want 1", n)
	}
	f.Put("one more")
	grown := f.Stats()
	if f.Put(key(0)) || f.Stats() != grown || grown.Layers != 2 {
		t.Errorf("past capacity: %+v, then %+v", grown, f.Stats())
	}
}

func TestScalablePastItsCapStoresKeysAndSaysSo(t *testing.T) {
	for _, limit := range []int{256, 1000, 20000} {
		f, over := newScalable(t, 100, 0.01, WithMaxBytes(limit)), false
		for i := range 30000 {
			_, err := f.PutChecked(int64(i))
			if over || err != nil {
				wantError(t, err, ErrOverCapacity, "no longer held")
			}
			if s := f.Stats(); err != nil && !over {
				over = true
				wantRate(t, falsePositives(f, 20000), 20000, 0.01)
				if s.Bytes > int64(limit) || s.Bytes < int64(limit)-64 {
					t.Errorf("stopped at %d bytes under a cap of %d", s.Bytes, limit)
				}
			}
		}
		wantNumbers(t, f, 0, 30000)
		if !over || f.Stats().Bytes > int64(limit) {
			t.Errorf("cap %d: error %v, %+v", limit, over, f.Stats())
		}
	}
}

func TestGrowingFiltersRefuseBadPlans(t *testing.T) {
	for _, c := range []struct {
		keys     int
		rate     float64
		options  []Option
		sentinel error
		mention  string
	}{
		{-1, 0.1, nil, ErrInvalidArgument, "negative"},
		{1, 1, nil, ErrInvalidArgument, "error rate is 1"},
		{1, 0.1, []Option{nil}, ErrInvalidArgument, "nil"},
		{1, 0.1, []Option{WithMaxBytes(0)}, ErrInvalidArgument, "cap is 0"},
		{1000, 0.01, []Option{WithMaxBytes(100)}, ErrTooLarge, "first layer of"},
		{math.MaxInt, 0.01, nil, ErrTooLarge, "format"},
		{1, 5e-324, nil, ErrInvalidArgument, "128-bit"},
	} {
		_, err := NewScalableFilter(c.keys, c.rate, c.options...)
		wantError(t, err, c.sentinel, c.mention)
		_, err = NewRotatingFilter(c.keys, c.rate, 1, c.options...)
		wantError(t, err, c.sentinel, c.mention)
	}
	_, err := NewRotatingFilter(1, 0.1, 0)
	wantError(t, err, ErrInvalidArgument, "window")
}

func TestGrowingFiltersTreatKeysAsABloomFilterDoes(t *testing.T) {
	wantUninitialized(t, new(ScalableFilter))
	wantUninitialized(t, new(RotatingFilter))
	for _, f := range []Filter{newScalable(t, 0, 1e-8), newRotating(t, 0, 1e-8, newClock())} {
		wantOneWinner(t, f)
		wantKeyContract(t, f)
	}
}

func TestGrowingFiltersAllocateOnlyForLayers(t *testing.T) {
	scalable, rotating, n := newScalable(t, 1000, 0.01), newRotating(t, 1000, 0.01, newClock()), 1000
	wantNoAllocs(t, func() {
		n++
		scalable.Put(n)
		scalable.MightContain(n)
		rotating.Put(n)
		rotating.MightContain(n)
	})
}

const window = time.Minute

type fakeClock struct{ nanoseconds atomic.Int64 }

func newClock() *fakeClock {
	c := new(fakeClock)
	c.nanoseconds.Store(1700000000e9 + 123)
	return c
}

func (c *fakeClock) now() time.Time          { return time.Unix(0, c.nanoseconds.Load()) }
func (c *fakeClock) advance(d time.Duration) { c.nanoseconds.Add(int64(d)) }

func newRotating(t testing.TB, keys int, rate float64, c *fakeClock, options ...Option) *RotatingFilter {
	t.Helper()
	f, err := NewRotatingFilter(keys, rate, window, append(options, WithClock(c.now))...)
	must(t, err)
	return f
}

func TestRotatingRemembersOneWindowAndForgetsWithinTwo(t *testing.T) {
	random, clock := rand.New(rand.NewSource(1)), newClock()
	f, lastPut := newRotating(t, 5, 1e-8, clock), map[int]time.Time{}
	steps := []time.Duration{1, window / 7, window / 2, window - 1, window, 2*window - 1, 2 * window, 1000*window + 5}
	for step := range 20000 {
		if random.Intn(10) == 0 {
			clock.advance(steps[random.Intn(1+random.Intn(len(steps)))])
		}
		if step%1000 == 999 { // saving and restoring must change nothing
			data := marshal(t, f)
			f = newRotating(t, 1, 0.5, clock)
			must(t, f.UnmarshalBinary(data))
		}
		k := random.Intn(20)
		age := clock.now().Sub(lastPut[k])
		var held bool
		if random.Intn(2) == 0 {
			held = f.MightContain(k)
		} else {
			held, lastPut[k] = !f.Put(k), clock.now()
		}
		if age <= window && !held || age >= 2*window && held {
			t.Fatalf("step %d: held is %v at age %v", step, held, age)
		}
	}
}

func TestRotatingRenewsFalsePositivesOfTheOlderGeneration(t *testing.T) {
	clock := newClock()
	f := newRotating(t, 1000, 0.9, clock)
	putNumbers(f, 0, 1000)
	clock.advance(2*window - 1)
	if falsePositives(f, 1000) == 0 {
		t.Fatal("the test needs false positives")
	}
	putNumbers(f, -1000, 0)
	clock.advance(window)
	wantNumbers(t, f, -1000, 0)
}

func TestRotatingHoldsItsRateInABurstAndShrinksAfter(t *testing.T) {
	const plan, trials = 2000, 200000
	clock := newClock()
	f := newRotating(t, plan, 0.01, clock)
	idle := f.Stats()
	for burst := range 2 {
		clock.advance(window)
		putNumbers(f, burst*31*plan, (burst+1)*31*plan) // fills five layers to the brim
	}
	wantNumbers(t, f, 0, 62*plan)
	wantRate(t, falsePositives(f, trials), trials, 0.01)
	clock.advance(2 * window)
	if idle.Generation = 4; f.Stats() != idle {
		t.Errorf("got %+v, want %+v", f.Stats(), idle)
	}
}

func TestRotatingLosesNothingWhenTheClockStepsBack(t *testing.T) {
	clock := newClock()
	f := newRotating(t, 100, 0.001, clock)
	clock.advance(window - 1)
	putNumbers(f, 0, 100)
	clock.advance(-time.Hour)
	putNumbers(f, 100, 200)
	wantNumbers(t, f, 0, 200)
	clock.advance(time.Hour + window)
	wantNumbers(t, f, 0, 200)

	// The step can also fall between two readings within one call.
	readings := []time.Duration{0, 0, window, -3 * window, 0}
	f, err := NewRotatingFilter(10, 0.01, window, WithClock(func() time.Time {
		now := clock.now().Add(readings[0])
		readings = append(readings[1:], 0)
		return now
	}))
	must(t, err)
	putNumbers(f, 0, 2)
	wantNumbers(t, f, 0, 2)
}

func TestAClockThatReturnsFromAStepBackShortensNoPromise(t *testing.T) {
	clock := newClock()
	f := newRotating(t, 100, 1e-6, clock)
	clock.advance(window - 1)
	f.Put("a")
	for _, step := range []time.Duration{-window - window/2, window - window/4, window, window - window/4 - 1} { // to a window after the Put
		if clock.advance(step); !f.MightContain("a") {
			t.Fatalf("lost after a step of %v", step)
		}
	}

	// A key that was restored from a longer window is still in doubt after many rotations.
	long, err := NewRotatingFilter(100, 1e-6, 100*window, WithClock(clock.now))
	must(t, err)
	long.Put("b")
	must(t, f.UnmarshalBinary(marshal(t, long)))
	for _, step := range []time.Duration{-1000 * window, 5 * window, 995 * window} {
		if clock.advance(step); !f.MightContain("b") {
			t.Fatalf("the restored key is lost after a step of %v", step)
		}
	}
}

func TestAClockThatReturnsToTheStartBeginsTheWindowThere(t *testing.T) {
	clock := newClock()
	f := newRotating(t, 100, 1e-6, clock)
	for _, step := range []time.Duration{-window / 2, window / 2} {
		clock.advance(step)
		f.Put("a")
	}
	if s := f.state(); !s.start.Equal(clock.now()) || s.graceRotations != 0 {
		t.Errorf("%+v", s.schedule)
	}
}

func TestRotationGoesOnAfterAReadingFromTheFuture(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for _, restore := range []bool{false, true} {
		clock := newClock()
		f := newRotating(t, 1000, 1e-6, clock)
		clock.advance(year)
		f.Put("early")
		saved := marshal(t, f)
		if clock.advance(-year); restore {
			must(t, f.UnmarshalBinary(saved))
		}
		for n := range 20 {
			if f.MightContain("early") != (n < 2) {
				t.Fatalf("restored %v: wrong answer after %d windows", restore, n)
			}
			putNumbers(f, 1000*n, 1000*n+900)
			clock.advance(window)
		}
		if s := f.Stats(); s.Layers != 2 {
			t.Errorf("restored %v: %+v", restore, s)
		}
	}
}

func TestARestoreKeepsTheReceiversWindowAndTheSavedPromise(t *testing.T) {
	for _, c := range []struct{ saved, own time.Duration }{{time.Hour, 24 * time.Hour}, {24 * time.Hour, time.Hour}, {100, 99}, {100, 7}} {
		clock := newClock()
		create := func(window time.Duration) *RotatingFilter {
			f, err := NewRotatingFilter(100, 1e-6, window, WithClock(clock.now))
			must(t, err)
			return f
		}
		old, f, putAt := create(c.saved), create(c.own), map[string]time.Time{}
		put := func(f *RotatingFilter, key string, wait time.Duration) {
			clock.advance(wait)
			f.Put(key)
			putAt[key] = clock.now()
		}
		put(old, "previous", c.saved-1)
		put(old, "current", c.saved/2)
		must(t, f.UnmarshalBinary(marshal(t, old)))
		put(f, "new", 0)
		for end := clock.now().Add(3 * (c.saved + c.own)); clock.now().Before(end); clock.advance(c.own / 5) {
			must(t, f.UnmarshalBinary(marshal(t, f)))
			for key, at := range putAt {
				least, most := c.saved, 2*(c.saved+c.own)
				if key == "new" {
					least, most = c.own, 2*c.own
				}
				if age, held := clock.now().Sub(at), f.MightContain(key); age <= least && !held || age >= most && held {
					t.Fatalf("%+v: %s is held %v at age %v", c, key, held, age)
				}
			}
		}
	}
}

func TestPutIfAbsentDoesNotRenew(t *testing.T) {
	clock := newClock()
	f, passed := newRotating(t, 100, 1e-6, clock), clock.now().Add(-2*window)
	for step := range 60 {
		age, added := clock.now().Sub(passed), f.PutIfAbsent("event")
		if added && age <= window || !added && age >= 2*window || f.Put("renewed") != (step == 0) {
			t.Fatalf("step %d: added is %v at age %v", step, added, age)
		}
		if added {
			passed = clock.now()
		}
		clock.advance(window / 3)
	}
	wantOneWinner(t, ifAbsent{newRotating(t, 10, 1e-9, clock)})
	wantPanic(t, ErrUnsupportedKey, func() { f.PutIfAbsent(1.5) })
}

type ifAbsent struct{ *RotatingFilter }

func (f ifAbsent) Put(key any) bool { return f.PutIfAbsent(key) }

// setWallClock returns what time.Now would if the wall clock had been set. The
// time package has no call for that; it keeps the seconds from bit 30 of its first word.
func setWallClock(t *testing.T, now time.Time, by time.Duration) time.Time {
	set := now
	*(*int64)(unsafe.Pointer(&set)) += int64(by/time.Second) << 30
	if set.Sub(now) != 0 || set.Round(0).Sub(now) != by {
		t.Fatal("time.Time's layout has changed")
	}
	return set
}

func TestSettingTheWallClockAroundASaveChangesNoAge(t *testing.T) {
	for _, by := range []time.Duration{time.Hour, -time.Hour} {
		now := time.Now()
		f, err := NewRotatingFilter(10, 1e-6, window, WithClock(func() time.Time { return now }))
		must(t, err)
		f.Put("a")
		now = setWallClock(t, now.Add(window/2), by) // before the save
		must(t, f.UnmarshalBinary(marshal(t, f)))
		now = setWallClock(t, now, by) // after the restore
		for i, want := range []bool{true, true, false} {
			if now = now.Add(window/2 + time.Second); f.MightContain("a") != want {
				t.Errorf("set by %v: step %d is not %v", by, i, want)
			}
		}
	}
}

func TestRotatingLookupsSeeARotationAfterTheClockStepsBack(t *testing.T) {
	clock := newClock()
	f := newRotating(t, 100, 0.01, clock)
	putNumbers(f, 0, 10)
	wantNumbers(t, f, 0, 10)
	clock.advance(window)
	putNumbers(f, 10, 20)
	clock.advance(-window)
	wantNumbers(t, f, 0, 20)
}

func TestRotatingReportsItsCapUntilTheBurstAgesOut(t *testing.T) {
	clock := newClock()
	f := newRotating(t, 100, 0.01, clock, WithMaxBytes(4000))
	for generation, want := range []error{ErrOverCapacity, ErrOverCapacity, ErrOverCapacity, nil} {
		if generation < 2 {
			putNumbers(f, 0, 5000)
		}
		if _, err := f.PutChecked("a"); err != want || f.Stats().Bytes > 4000 {
			t.Errorf("generation %d: error %v, %+v", generation, err, f.Stats())
		}
		clock.advance(window)
	}
}

func TestRotatingStillSavesAfterMoreWindowsThanItCanCount(t *testing.T) {
	var now time.Time
	f, err := NewRotatingFilter(1, 0.1, 1, WithClock(func() time.Time { return now }))
	must(t, err)
	for range 3 {
		now = now.AddDate(500, 0, 0)
		f.Put("a")
		must(t, f.UnmarshalBinary(marshal(t, f)))
	}
}

func TestRotatingExpiresByTheSystemClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for window, want := range map[time.Duration]bool{time.Millisecond: false, time.Hour: true} {
			f, err := NewRotatingFilter(10, 0.001, window)
			must(t, err)
			f.Put("a")
			var restored RotatingFilter
			must(t, restored.UnmarshalBinary(marshal(t, f)))
			time.Sleep(3 * time.Millisecond)
			if f.MightContain("a") != want || restored.MightContain("a") != want {
				t.Errorf("window %v: held is not %v", window, want)
			}
		}
	})
}

func TestAClockThatPanicsLeavesTheFilterUnlocked(t *testing.T) {
	for name, call := range map[string]func(*RotatingFilter){
		"Put":           func(f *RotatingFilter) { f.Put("key") },
		"PutBatch":      func(f *RotatingFilter) { f.PutBatch([]string{"key"}) },
		"MightContain":  func(f *RotatingFilter) { f.MightContain("key") },
		"Stats":         func(f *RotatingFilter) { f.Stats() },
		"MarshalBinary": func(f *RotatingFilter) { f.MarshalBinary() },
	} {
		broken := false
		f, err := NewRotatingFilter(100, 0.01, time.Hour, WithClock(func() time.Time {
			if broken {
				panic(ErrInvalidArgument)
			}
			return time.Unix(0, 0)
		}))
		must(t, err)
		broken = true
		wantPanic(t, ErrInvalidArgument, func() { call(f) })
		broken = false
		added := make(chan bool)
		go func() { added <- f.Put("another") }()
		select {
		case <-added:
		case <-time.After(5 * time.Second):
			t.Errorf("%s left the filter locked", name)
		}
	}
}

func TestPutIfAbsentBatchRenewsNoKey(t *testing.T) {
	clock := newClock()
	f := newRotating(t, 10, 1e-9, clock)
	added := make([]bool, 1)
	for i, want := range []bool{true, false, true, false} {
		must(t, f.PutIfAbsentBatch([]string{"a"}, added))
		if added[0] != want {
			t.Errorf("window %d: added is %v", i, added[0])
		}
		clock.advance(window)
	}
}

func TestPutIfAbsentBatchAnswersPastTheCap(t *testing.T) {
	f := newScalable(t, 10, 0.01, WithMaxBytes(64))
	keys := make([]int64, 200)
	for i := range keys {
		keys[i] = int64(i)
	}
	added := make([]bool, len(keys))
	wantError(t, f.PutIfAbsentBatch(keys, added), ErrOverCapacity)
	wantNumbers(t, f, 0, len(keys))
	if !added[0] {
		t.Error("the first key is not new")
	}
}

func TestAScalableFilterRefusesAClock(t *testing.T) {
	_, err := NewScalableFilter(10, 0.01, WithClock(time.Now))
	wantError(t, err, ErrInvalidArgument, "WithClock", "NewScalableFilter")
}

// The layers are large enough for every kind of prefetch.
func TestBatchesInLargeLayersEqualSingleCalls(t *testing.T) {
	clock := newClock()
	single, batched := newRotating(t, 200000, 1e-9, clock), newRotating(t, 200000, 1e-9, clock)
	keys := make([]int64, 3000)
	added, found := make([]bool, len(keys)), make([]bool, len(keys))
	for round := range 3 {
		for i := range keys {
			keys[i] = int64(1000*round + i%2000)
		}
		must(t, batched.MightContainBatch(keys, found))
		must(t, batched.PutIfAbsentBatch(keys, added))
		for i, k := range keys {
			if i < 2000 && single.MightContain(k) != found[i] || single.PutIfAbsent(k) != added[i] {
				t.Fatalf("round %d: key %d gets another answer", round, i)
			}
		}
		wantBytes(t, marshal(t, batched), marshal(t, single))
		clock.advance(window)
	}
}
