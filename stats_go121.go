//go:build go1.21
// +build go1.21

package bloomfilter

import (
	"fmt"
	"io"
	"log/slog"
)

// Without LogValue, slog's handlers would write what MarshalText returns.

// LogValue logs what String returns.
func (f *BloomFilter) LogValue() slog.Value { return logLine(f) }

// LogValue logs what String returns.
func (f *ScalableFilter) LogValue() slog.Value { return logLine(f) }

// LogValue logs what String returns.
func (f *RotatingFilter) LogValue() slog.Value { return logLine(f) }

// LogValue logs what String returns.
func (f *VerifiedFilter) LogValue() slog.Value { return logLine(f) }

// LogValue logs what String returns.
func (f *CuckooFilter) LogValue() slog.Value { return logLine(f) }

// LogValue logs what String returns.
func (f RedisFilter) LogValue() slog.Value { return logLine(f) }

// LogValue logs what String returns.
func (v View) LogValue() slog.Value { return logLine(v) }

// LogValue logs what String returns.
func (t CuckooTable) LogValue() slog.Value { return logLine(t) }

// LogValue logs what String returns.
func (t Typed[T]) LogValue() slog.Value { return logLine(t) }

// String returns one line of the filter's statistics.
func (t Typed[T]) String() string { return describe("Typed", t.orZero().Stats()) }

// Format prints what String returns, whatever the verb.
func (t Typed[T]) Format(s fmt.State, _ rune) { io.WriteString(s, t.String()) }

// logLine goes through fmt, which survives a nil filter.
func logLine(filter fmt.Formatter) slog.Value { return slog.StringValue(fmt.Sprint(filter)) }
