package bloomfilter

import (
	"math/bits"
	"time"
)

// An Option configures a [ScalableFilter], a [RotatingFilter] or a
// [RedisFilter]. A constructor refuses one that does not apply to it.
type Option func(*options)

type options struct {
	given    optionSet
	clock    clock
	maxBytes int64 // 0 unless given
	shards   int
	window   time.Duration
}

type optionSet uint8

const (
	clockOption optionSet = 1 << iota
	maxBytesOption
	shardsOption
	windowOption
)

// WithClock makes a [RotatingFilter] read the time from now instead of from
// time.Now, for which nil also stands. The function must be safe for concurrent
// use, and must not use the filter.
func WithClock(now func() time.Time) Option {
	return func(o *options) {
		o.given |= clockOption
		o.clock = now
	}
}

// WithMaxBytes caps the [Stats].Bytes of a [ScalableFilter], a [RotatingFilter] or
// a [RedisFilter] with a window. A filter that cannot grow within the cap goes on
// storing keys at a rising false-positive rate, and its puts return
// [ErrOverCapacity] where they have an error result. With a window, each generation
// gets half the cap. Restored keys are kept even over it.
func WithMaxBytes(maxBytes int) Option {
	return func(o *options) {
		o.given |= maxBytesOption
		o.maxBytes = int64(maxBytes)
	}
}

// optionNames has the name of each bit of an optionSet.
var optionNames = []string{"WithClock", "WithMaxBytes", "WithShards", "WithWindow"}

func applyOptions(list []Option, constructor string, allowed optionSet) (options, error) {
	var o options
	for _, option := range list {
		if option == nil {
			return o, errorf(ErrInvalidArgument, "an option is nil")
		}
		option(&o)
	}
	if misplaced := o.given &^ allowed; misplaced != 0 {
		name := optionNames[bits.TrailingZeros8(uint8(misplaced))]
		return o, errorf(ErrInvalidArgument, "%s does not apply to %s", name, constructor)
	}
	if o.given&maxBytesOption != 0 && o.maxBytes < 1 {
		return o, errorf(ErrInvalidArgument, "byte cap is %d, and must be positive", o.maxBytes)
	}
	return o, nil
}

func checkWindow(window time.Duration) error {
	if window <= 0 {
		return errorf(ErrInvalidArgument, "window is %v, and must be positive", window)
	}
	return nil
}
