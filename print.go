package bloomfilter

import (
	"fmt"
	"io"
)

// Every filter prints as one short line under any verb, and never as its contents.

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

// String returns one line of the filter's statistics.
func (f *ScalableFilter) String() string { return describe("ScalableFilter", f.Stats()) }

// Format prints what String returns, whatever the verb.
func (f *ScalableFilter) Format(s fmt.State, _ rune) { io.WriteString(s, f.String()) }

// String returns one line of the filter's statistics.
func (f *RotatingFilter) String() string { return describe("RotatingFilter", f.Stats()) }

// Format prints what String returns, whatever the verb.
func (f *RotatingFilter) Format(s fmt.State, _ rune) { io.WriteString(s, f.String()) }

// String returns one line of the filter's statistics.
func (f *VerifiedFilter) String() string { return describe("VerifiedFilter", f.Stats()) }

// Format prints what String returns, whatever the verb.
func (f *VerifiedFilter) Format(s fmt.State, _ rune) { io.WriteString(s, f.String()) }

// String returns one line of the filter's statistics.
func (f *CuckooFilter) String() string { return describe("CuckooFilter", f.Stats()) }

// Format prints what String returns, whatever the verb.
func (f *CuckooFilter) Format(s fmt.State, _ rune) { io.WriteString(s, f.String()) }

// String returns one line of the filter's statistics, for which it reads all of it.
func (v View) String() string { return describe("View", v.Stats()) }

// Format prints what String returns, whatever the verb.
func (v View) Format(s fmt.State, _ rune) { io.WriteString(s, v.String()) }

// String returns one line of the table's statistics.
func (t CuckooTable) String() string { return describe("CuckooTable", t.Stats()) }

// Format prints what String returns, whatever the verb.
func (t CuckooTable) Format(s fmt.State, _ rune) { io.WriteString(s, t.String()) }

// String returns one line of the filter's name and size, as last seen. It does not
// ask the server.
func (f RedisFilter) String() string {
	if f.shards == nil {
		return describe("RedisFilter", Stats{})
	}
	var bytes int64
	for _, s := range f.shards {
		for _, layer := range s.expect().view.layers {
			bytes += layer.bitSize() / 8
		}
	}
	d := f.description
	return fmt.Sprintf("RedisFilter{name=%.80q bytes=%d shards=%d window=%v}", d.name, bytes, d.shards, d.windowDuration())
}

// Format prints what String returns, whatever the verb.
func (f RedisFilter) Format(s fmt.State, _ rune) { io.WriteString(s, f.String()) }
