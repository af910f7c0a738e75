package bloomfilter

import (
	"fmt"
	"reflect"
	"testing"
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
					keys = smaller(keys, 100000)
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
				wantNumbers(t, f, 0, smaller(keys, 100000))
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
	for round := 0; round < 3; round++ {
		for i := 0; i < 1000; i++ {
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
		for i := 0; i < 30000; i++ {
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
		{noLimit, 0.01, nil, ErrTooLarge, "format"},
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
