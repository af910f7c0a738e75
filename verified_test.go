package bloomfilter

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestVerifiedAnswersExactlyAndReadsOnlyForPositives(t *testing.T) {
	const keys = 2000
	for _, inner := range []Filter{newFilter(t, 500, 0.1), newScalable(t, 10, 0.3), newRotating(t, 10, 0.3, newClock())} {
		var reads atomic.Int64
		f, err := NewVerifiedFilter(inner, func(_ context.Context, key any) (bool, error) {
			reads.Add(1)
			return key.(int64) >= 0, nil
		})
		must(t, err)
		putNumbers(f, 0, keys)
		together(4, func(g int) {
			for i := -keys + g; i < keys; i += 4 {
				if got, err := f.Contains(t.Context(), int64(i)); err != nil || got != (i >= 0) {
					t.Errorf("%d: got %v, %v", i, got, err)
				}
			}
		})
		wrong, got := int64(falsePositives(inner, keys)), f.Counters()
		if want := (VerifiedCounters{keys - wrong, keys + wrong, wrong, got.VerifyTime}); got != want || reads.Load() != want.BackendReads || wrong == 0 {
			t.Errorf("%T: got %+v after %d reads, want %+v", inner, got, reads.Load(), want)
		}
	}
}

func TestVerifiedReturnsErrorsInsteadOfAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		f, err := NewVerifiedFilter(newFilter(t, 10, 0.01), func(ctx context.Context, _ any) (bool, error) {
			time.Sleep(time.Millisecond)
			return true, ctx.Err()
		})
		must(t, err)
		f.Put("a")
		if got, err := f.Contains(ctx, "a"); got || !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, %v", got, err)
		}
		_, err = f.Contains(ctx, 1.5)
		wantError(t, err, ErrUnsupportedKey)
		if c := f.Counters(); c != (VerifiedCounters{0, 1, 0, time.Millisecond}) {
			t.Errorf("got %+v", c)
		}

		_, err = NewVerifiedFilter(nil, f.lookup)
		wantError(t, err, ErrInvalidArgument)
		_, err = NewVerifiedFilter(f.Filter, nil)
		wantError(t, err, ErrInvalidArgument)
		_, err = NewVerifiedFilter((*ScalableFilter)(nil), f.lookup)
		wantError(t, err, ErrInvalidArgument)
		wantUninitialized(t, new(VerifiedFilter))
		_, err = new(VerifiedFilter).Contains(ctx, "a")
		wantError(t, err, ErrUninitialized)
	})
}
