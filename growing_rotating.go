package bloomfilter

import (
	"fmt"
	"io"
	"log/slog"
	"time"
)

// A RotatingFilter remembers a key for at least one window after its last Put,
// and forgets it within two. It keeps two generations, each of which grows as a
// [ScalableFilter] does, so the false-positive rate holds through a burst.
//
// It starts no goroutine: the first call after a window ends drops the older
// generation. Keys, concurrency and the zero value are as for [BloomFilter].
type RotatingFilter struct {
	growing
}

// NewRotatingFilter returns an empty filter that is sized for
// insertionsPerWindow distinct keys in each window, and grows if it gets more.
// Its limits are those of [NewScalableFilter].
func NewRotatingFilter(insertionsPerWindow int, errorRate float64, window time.Duration, options ...Option) (*RotatingFilter, error) {
	o, err := applyOptions(options, "NewRotatingFilter", clockOption|maxBytesOption)
	if err != nil {
		return nil, err
	}
	if err := checkWindow(window); err != nil {
		return nil, err
	}
	o.window = window
	f := new(RotatingFilter)
	if err := f.init(insertionsPerWindow, errorRate, o, rotatingFormat); err != nil {
		return nil, err
	}
	return f, nil
}

// Put adds key, or renews it for another window, and reports whether it was
// certainly not held. A key that keeps coming is never forgotten.
func (f *RotatingFilter) Put(key any) bool {
	added, _ := f.putKey(key, putOrRenew, panics)
	return added
}

// PutIfAbsent is Put, but does not renew a key that may be held. A key that
// keeps coming is then new again one to two windows after it last was. Of
// several racing calls for one new key, exactly one returns true.
func (f *RotatingFilter) PutIfAbsent(key any) bool {
	added, _ := f.putKey(key, putIfAbsent, panics)
	return added
}

// MightContain reports whether key may have been put lately. False is certain
// for the last window. It does not renew the key.
func (f *RotatingFilter) MightContain(key any) bool {
	found, _ := f.mightContain(key, panics)
	return found
}

// WriteTo is as [ScalableFilter.WriteTo].
func (f *RotatingFilter) WriteTo(w io.Writer) (int64, error) {
	e := encoder{w: w}
	f.save(&e, rotatingFormat)
	return e.end()
}

// AppendBinary appends the saved form to b.
func (f *RotatingFilter) AppendBinary(b []byte) ([]byte, error) {
	e := encoder{buffer: b}
	f.save(&e, rotatingFormat)
	return e.appended(b)
}

// MarshalBinary returns the saved form.
func (f *RotatingFilter) MarshalBinary() ([]byte, error) { return f.AppendBinary(nil) }

// MarshalText returns the saved form in standard, padded base64.
func (f *RotatingFilter) MarshalText() ([]byte, error) { return appendText(nil, f) }

// UnmarshalBinary replaces the filter's keys with those of a saved one of any
// size. The time since it was saved counts towards expiry. After an error the
// filter is as it was.
//
// A constructed filter keeps its own size, rate, window and clock, and its
// [WithMaxBytes] if it has one. A zero value takes the saved ones. No restored
// key is forgotten sooner than the saved window promised.
func (f *RotatingFilter) UnmarshalBinary(data []byte) error { return f.restore(data, rotatingFormat) }

// UnmarshalText is [RotatingFilter.UnmarshalBinary] for base64.
func (f *RotatingFilter) UnmarshalText(text []byte) error { return unmarshalText(text, f) }

// String returns one line of the filter's statistics.
func (f *RotatingFilter) String() string { return describe("RotatingFilter", f.Stats()) }

// Format prints what String returns, whatever the verb.
func (f *RotatingFilter) Format(s fmt.State, _ rune) { io.WriteString(s, f.String()) }

// LogValue logs what String returns.
func (f *RotatingFilter) LogValue() slog.Value { return logLine(f) }
