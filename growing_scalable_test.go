package bloomfilter

import (
	"fmt"
	"testing"
)

func newScalable(t testing.TB, keys int, rate float64, options ...Option) *ScalableFilter {
	t.Helper()
	f, err := NewScalableFilter(keys, rate, options...)
	must(t, err)
	return f
}

// At full size this takes half a minute, so it needs -long.
func TestScalableHoldsItsRateThroughThousandfoldGrowth(t *testing.T) {
	for _, start := range []int{1, 100, 10000} {
		for _, rate := range []float64{0.1, 0.01, 1e-4, 1e-6} {
			start, rate := start, rate
			t.Run(fmt.Sprint(start, " at ", rate), func(t *testing.T) {
				keys, trials := 1000*start, smaller(int(1000/rate), 3e6)
				if !*long {
					keys, trials = smaller(keys, 100000), smaller(trials, 100000)
				}
				t.Parallel()
				f := newScalable(t, start, rate)
				putNumbers(f, 0, keys)
				wantRate(t, falsePositives(f, trials), trials, rate)
				wantNumbers(t, f, 0, smaller(keys, 100000))
				wantNumbers(t, f, keys-1000, keys)
				rightSized, _ := optimalSize(int64(keys), rate)
				if s := f.Stats(); s.EstimatedFPP > rate || start == 10000 && rate == 0.01 && s.Bits > 4*rightSized {
					t.Errorf("%+v, against %d bits when sized in advance", s, rightSized)
				}
			})
		}
	}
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
				if s.Bytes > int64(limit) || s.Bytes < int64(limit)-16 {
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
		{1000, 1e-14, nil, ErrTooLarge, "67108864"},
		{noLimit, 0.01, nil, ErrTooLarge, "format"},
		{1, 5e-324, nil, ErrTooLarge, "format"},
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
