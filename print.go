package bloomfilter

import (
	"fmt"
	"io"
	"log/slog"
)

// Every filter prints as one short line under any verb, and never as its contents.
// Each also has LogValue, or slog's handlers would write what MarshalText returns.

func describe(kind string, s Stats) string {
	if s.Bits == 0 {
		return kind + "{uninitialized}"
	}
	return fmt.Sprintf("%s{approximate_count=%d estimated_fpp=%.3g fill_ratio=%.3g bytes=%d layers=%d}",
		kind, s.ApproximateCount, s.EstimatedFPP, s.FillRatio, s.Bytes, s.Layers)
}

// String returns one line of the filter's statistics.
func (f *BloomFilter) String() string { return describe("BloomFilter", f.Stats()) }

// Format prints what String returns, whatever the verb.
func (f *BloomFilter) Format(s fmt.State, _ rune) { io.WriteString(s, f.String()) }

// LogValue logs what String returns.
func (f *BloomFilter) LogValue() slog.Value { return logLine(f) }

// logLine goes through fmt, which survives a nil filter.
func logLine(filter fmt.Formatter) slog.Value { return slog.StringValue(fmt.Sprint(filter)) }
