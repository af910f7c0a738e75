package bloomfilter

import (
	"math"
	"reflect"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
)

func newScalable(t testing.TB, keys int, rate float64, options ...Option) *ScalableFilter {
	t.Helper()
	f, err := NewScalableFilter(keys, rate, options...)
	must(t, err)
	return f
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
