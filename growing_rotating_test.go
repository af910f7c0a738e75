package bloomfilter

import (
	"math/rand"
	"testing"
	"testing/synctest"
	"time"
)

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
