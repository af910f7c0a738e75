package bloomfilter

import (
	"fmt"
	"io"
	"log/slog"
)

// A ScalableFilter is a Bloom filter that grows by adding layers, and keeps
// its false-positive rate however many keys it gets. Keys, concurrency and the
// zero value are as for [BloomFilter].
type ScalableFilter struct {
	growing
}

// NewScalableFilter returns an empty filter with room for initialInsertions
// keys before it first grows. The rate may be as low as 1e-30. The filter has
// no size limit unless given [WithMaxBytes].
func NewScalableFilter(initialInsertions int, errorRate float64, options ...Option) (*ScalableFilter, error) {
	o, err := applyOptions(options, "NewScalableFilter", maxBytesOption)
	if err != nil {
		return nil, err
	}
	f := new(ScalableFilter)
	if err := f.init(initialInsertions, errorRate, o, scalableFormat); err != nil {
		return nil, err
	}
	return f, nil
}

// Put adds key and reports whether it was certainly not held. A key that may
// be held already uses no capacity.
func (f *ScalableFilter) Put(key any) bool {
	added, _ := f.putKey(key, putOrRenew, panics)
	return added
}

// MightContain reports whether key may have been put. False is certain; true
// is not.
func (f *ScalableFilter) MightContain(key any) bool {
	found, _ := f.mightContain(key, panics)
	return found
}

// WriteTo writes the filter's versioned, checksummed saved form, which holds
// every key put before the call. Like [BloomFilter.WriteTo], it copies nothing
// and makes no Put wait for w.
func (f *ScalableFilter) WriteTo(w io.Writer) (int64, error) {
	e := encoder{w: w}
	f.save(&e, scalableFormat)
	return e.end()
}

// AppendBinary appends the saved form to b.
func (f *ScalableFilter) AppendBinary(b []byte) ([]byte, error) {
	e := encoder{buffer: b}
	f.save(&e, scalableFormat)
	return e.appended(b)
}

// MarshalBinary returns the saved form.
func (f *ScalableFilter) MarshalBinary() ([]byte, error) { return f.AppendBinary(nil) }

// MarshalText returns the saved form in standard, padded base64.
func (f *ScalableFilter) MarshalText() ([]byte, error) { return appendText(nil, f) }

// UnmarshalBinary replaces the filter's keys with those of a saved one of any
// size. After an error the filter is as it was.
//
// A constructed filter stores new keys by its own size and rate, and keeps its
// [WithMaxBytes] if it has one. A zero value takes the saved ones.
func (f *ScalableFilter) UnmarshalBinary(data []byte) error { return f.restore(data, scalableFormat) }

// UnmarshalText is [ScalableFilter.UnmarshalBinary] for base64.
func (f *ScalableFilter) UnmarshalText(text []byte) error { return unmarshalText(text, f) }

// String returns one line of the filter's statistics.
func (f *ScalableFilter) String() string { return describe("ScalableFilter", f.Stats()) }

// Format prints what String returns, whatever the verb.
func (f *ScalableFilter) Format(s fmt.State, _ rune) { io.WriteString(s, f.String()) }

// LogValue logs what String returns.
func (f *ScalableFilter) LogValue() slog.Value { return logLine(f) }
