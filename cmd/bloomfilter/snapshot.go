package main

import (
	"cmp"
	"fmt"
	"math"

	"github.com/bloomfilter/bloomfilter"
)

const headerSize = 6 // of a writeTo snapshot

// A snapshot is an open filter, and the form in which it was stored.
type snapshot struct {
	*stored
	reader
	format     format
	guava      []byte                   // as writeTo writes it; nil in this library's own formats
	javaFilter *bloomfilter.BloomFilter // of a Java stream
	legacy     bool                     // whether it was read as legacy data
	javaFunnel string
}

// A reader is what every format can be asked.
type reader struct {
	holds  func(key []byte) bool // nil if it does not take keys
	lookUp func(keys [][]byte, found []bool) error
	stats  func() bloomfilter.Stats
}

// A bloomFilter is any of the library's filters that take batches.
type bloomFilter interface {
	MightContain(key any) bool
	MightContainBatch(keys any, results []bool) error
	Stats() bloomfilter.Stats
}

func bloomReader(f bloomFilter) reader {
	return reader{
		holds:  func(key []byte) bool { return f.MightContain(key) },
		lookUp: func(keys [][]byte, found []bool) error { return f.MightContainBatch(keys, found) },
		stats:  f.Stats,
	}
}

func cuckooReader(f *bloomfilter.CuckooFilter) reader {
	lookUp := func(keys [][]byte, found []bool) error {
		for i, key := range keys {
			found[i] = f.MightContain(key)
		}
		return nil
	}
	return reader{f.MightContain, lookUp, f.Stats}
}

type format string

const (
	writeToFormat format = "writeTo"
	javaFormat    format = "java-serialized"
)

// strategy returns "" for this library's own formats.
func (s *snapshot) strategy() string {
	if s.guava == nil {
		return ""
	}
	return strategies[1-s.guava[0]].Strategy.String()
}

// ambiguous reports whether Guava and the legacy library would write the same
// bytes for different keys.
func (s *snapshot) ambiguous() bool { return s.format == writeToFormat && s.guava[0] == 0 }

// legacyNote is a warning if the snapshot was taken for Guava's and may not be.
func (s *snapshot) legacyNote() string {
	if !s.ambiguous() || s.legacy {
		return ""
	}
	return "note: read as Guava's data; if the legacy Go library wrote it, add -legacy (inspect can tell which)\n"
}

// checkFunnel refuses a value of -funnel that contradicts the recorded funnel.
func (s *snapshot) checkFunnel(given *funnel) error {
	if given.name != "" && given.contradicts(s.javaFunnel) {
		return fmt.Errorf("%s records the Java funnel %q, so -funnel %s would not find its keys; leave the flag out, or give the exact bytes with -funnel hex", s.name, s.javaFunnel, given)
	}
	return nil
}

// chooseFunnel returns the value of -funnel if it was given, or else the recorded funnel.
func (s *snapshot) chooseFunnel(given *funnel) (*funnel, error) {
	if given.name != "" {
		return given, s.checkFunnel(given)
	}
	recorded := funnelFor(s.javaFunnel)
	if recorded == nil {
		return nil, fmt.Errorf("%s records the Java funnel %q, which is not built in here; say how it encodes a key with -funnel (hex gives the exact bytes)", s.name, s.javaFunnel)
	}
	return recorded, nil
}

// decode returns a filter that can be changed, and that outlives the file.
func (s *snapshot) decode() (*bloomfilter.BloomFilter, error) {
	if s.guava == nil {
		return nil, fmt.Errorf("%s is a saved %s, not a Guava snapshot; only inspect, query and filter read it", s.name, s.format)
	}
	if s.javaFilter != nil {
		return s.javaFilter, nil
	}
	from := bloomfilter.FromBytesWithLimit
	if s.legacy {
		from = bloomfilter.FromLegacyBytesWithLimit
	}
	f, err := from(s.guava, math.MaxInt)
	return f, cmp.Or(s.unchanged(), err)
}

func (s *snapshot) checkTakesKeys() error {
	if s.holds == nil {
		return fmt.Errorf("%s is a CuckooTable, which holds its owner's own hashes, so no key can be looked up here", s.name)
	}
	return nil
}
