package bloomfilter

import (
	"math/rand"
	"sync/atomic"
	"testing"
	"time"
)

const window = time.Minute

type fakeClock struct{ nanoseconds int64 }

func newClock() *fakeClock { return &fakeClock{1700000000e9 + 123} }

func (c *fakeClock) now() time.Time          { return time.Unix(0, atomic.LoadInt64(&c.nanoseconds)) }
func (c *fakeClock) advance(d time.Duration) { atomic.AddInt64(&c.nanoseconds, int64(d)) }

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
	for step := 0; step < 20000; step++ {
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
	for burst := 0; burst < 2; burst++ {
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
	for i := 0; i < 3; i++ {
		now = now.AddDate(500, 0, 0)
		f.Put("a")
		must(t, f.UnmarshalBinary(marshal(t, f)))
	}
}

func TestRotatingExpiresByTheSystemClock(t *testing.T) {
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
}
