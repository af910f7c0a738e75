package bloomfilter

import "time"

// An Option configures a [ScalableFilter] or a [RotatingFilter].
type Option func(*options)

type options struct {
	now      func() time.Time
	maxBytes int64
}

// WithClock makes a [RotatingFilter] read the time from now, which must be safe
// for concurrent use, instead of from time.Now, which nil stands for. It must not
// use the filter. A ScalableFilter ignores it.
func WithClock(now func() time.Time) Option {
	return func(o *options) { o.now = now }
}

// WithMaxBytes caps [Stats].Bytes. A filter that cannot grow within the cap
// goes on storing keys at a rising false-positive rate, and PutChecked returns
// [ErrOverCapacity]. Each generation of a [RotatingFilter] gets half the cap.
func WithMaxBytes(maxBytes int) Option {
	return func(o *options) { o.maxBytes = int64(maxBytes) }
}

func applyOptions(list []Option) (options, error) {
	o := options{maxBytes: noCap}
	for _, option := range list {
		if option == nil {
			return o, errorf(ErrInvalidArgument, "an option is nil")
		}
		option(&o)
	}
	if o.maxBytes < 1 {
		return o, errorf(ErrInvalidArgument, "byte cap is %d, and must be positive", o.maxBytes)
	}
	return o, nil
}
