package bloomfilter

import "testing"

// ErrOverCapacity promises valid results, which a shard that failed does not have.
func TestOverCapacityHidesNoOtherShardsError(t *testing.T) {
	for _, errs := range [][]error{{ErrOverCapacity, ErrLost, nil}, {nil, ErrLost, ErrOverCapacity}} {
		wantError(t, inParallel(len(errs), func(shard int) error { return errs[shard] }), ErrLost)
	}
}
