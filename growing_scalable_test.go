package bloomfilter

import (
	"fmt"
	"testing"
	"time"
)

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

func TestAScalableFilterRefusesAClock(t *testing.T) {
	_, err := NewScalableFilter(10, 0.01, WithClock(time.Now))
	wantError(t, err, ErrInvalidArgument, "WithClock", "NewScalableFilter")
}
