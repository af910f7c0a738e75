package bloomfilter

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

// A Filter is a [BloomFilter], [ScalableFilter] or [RotatingFilter].
type Filter interface {
	Put(key any) bool
	PutChecked(key any) (bool, error)
	MightContain(key any) bool
	MightContainChecked(key any) (bool, error)
	Stats() Stats
}

// A VerifiedFilter gives exact answers by checking each of a filter's positives
// against the caller's own store. Every key added to that store must be put
// into the filter first. Over a [RotatingFilter], an expired key is absent.
//
// It is safe for concurrent use if the lookup is. Only [NewVerifiedFilter]
// makes a usable one; any other fails as a zero [BloomFilter] does. To save it,
// save its Filter.
type VerifiedFilter struct {
	// Filter is the filter underneath.
	Filter `json:"Filter"` // encoding/json/v2 needs a name for an embedded interface

	lookup func(ctx context.Context, key any) (bool, error)

	definiteNegatives, backendReads, falsePositives, verifyTime atomic.Int64
}

// VerifiedCounters says what verification has saved and cost so far.
type VerifiedCounters struct {
	DefiniteNegatives int64         `json:"definite_negatives"` // answered by the filter alone
	BackendReads      int64         `json:"backend_reads"`      // lookups, failed ones included
	FalsePositives    int64         `json:"false_positives"`    // lookups that found nothing
	VerifyTime        time.Duration `json:"verify_time_ns"`     // spent in lookups
}

// MarshalJSON writes VerifyTime in nanoseconds. Without it, encoding/json/v2 would
// refuse a time.Duration.
func (c VerifiedCounters) MarshalJSON() ([]byte, error) { return json.Marshal(plainCounters(c)) }

// UnmarshalJSON reads what MarshalJSON writes.
func (c *VerifiedCounters) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, (*plainCounters)(c))
}

// plainCounters lacks those methods, so that they do not call themselves.
type plainCounters VerifiedCounters

// NewVerifiedFilter wraps filter with lookup, which says for certain whether a
// key is present.
func NewVerifiedFilter(filter Filter, lookup func(ctx context.Context, key any) (bool, error)) (*VerifiedFilter, error) {
	if isNil(filter) || lookup == nil {
		return nil, errorf(ErrInvalidArgument, "a VerifiedFilter needs both a filter and a lookup")
	}
	return &VerifiedFilter{Filter: filter, lookup: lookup}, nil
}

// Put calls the filter's.
func (f *VerifiedFilter) Put(key any) bool { return f.orZero().Put(key) }

// PutChecked calls the filter's.
func (f *VerifiedFilter) PutChecked(key any) (bool, error) { return f.orZero().PutChecked(key) }

// MightContain calls the filter's, and is not verified.
func (f *VerifiedFilter) MightContain(key any) bool { return f.orZero().MightContain(key) }

// MightContainChecked calls the filter's, and is not verified.
func (f *VerifiedFilter) MightContainChecked(key any) (bool, error) {
	return f.orZero().MightContainChecked(key)
}

// Stats calls the filter's.
func (f *VerifiedFilter) Stats() Stats { return f.orZero().Stats() }

func (f *VerifiedFilter) orZero() Filter {
	if f.Filter == nil {
		return &zeroFilter
	}
	return f.Filter
}

// Contains reports whether key is present. It calls the lookup if, and only if,
// the filter says maybe. The lookup's error is returned, wrapped, and the
// result then means nothing.
func (f *VerifiedFilter) Contains(ctx context.Context, key any) (bool, error) {
	if f.lookup == nil {
		return false, ErrUninitialized
	}
	maybe, err := f.MightContainChecked(key)
	if err != nil {
		return false, err
	}
	if !maybe {
		f.definiteNegatives.Add(1)
		return false, nil
	}
	f.backendReads.Add(1)
	start := time.Now()
	present, err := f.lookup(ctx, key)
	f.verifyTime.Add(int64(time.Since(start)))
	if err != nil {
		return false, fmt.Errorf("bloomfilter: verifying a positive: %w", err)
	}
	if !present {
		f.falsePositives.Add(1)
	}
	return present, nil
}

// Counters returns the counts so far. FalsePositives never exceeds BackendReads.
func (f *VerifiedFilter) Counters() (c VerifiedCounters) {
	c.FalsePositives = f.falsePositives.Load()
	c.BackendReads = f.backendReads.Load()
	c.DefiniteNegatives = f.definiteNegatives.Load()
	c.VerifyTime = time.Duration(f.verifyTime.Load())
	return c
}

// String returns one line of the filter's statistics.
func (f *VerifiedFilter) String() string { return describe("VerifiedFilter", f.Stats()) }

// Format prints what String returns, whatever the verb.
func (f *VerifiedFilter) Format(s fmt.State, _ rune) { io.WriteString(s, f.String()) }

// LogValue logs what String returns.
func (f *VerifiedFilter) LogValue() slog.Value { return logLine(f) }
