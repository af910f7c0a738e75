package bloomfilter

import (
	"testing"
	"time"
)

func TestAWindowsPlanCoversWhatWasAskedFor(t *testing.T) {
	for rate := 0.9; rate > 1e-20; rate /= 1.3 {
		for _, keys := range []int{1, 1000, 1e6} {
			c, err := planCreation("seen", keys, rate, []Option{WithWindow(time.Hour)})
			must(t, err)
			if plan := c.want.growth(0); plan.keys < int64(keys) || plan.rate > rate/2 || plan.rate < rate/4.01 {
				t.Errorf("%d keys at %v are planned as %+v", keys, rate, plan)
			}
		}
	}
}
