package bloomfilter

import (
	"math"
)

// Stats describes a filter at one moment. Reading it scans no bits, except in
// a [View] or a [RedisFilter], and once after a Merge or an Intersect.
type Stats struct {
	Bits    int64 `json:"bits"`
	SetBits int64 `json:"set_bits"` // in a cuckoo filter, the bits of occupied slots

	// FillRatio is SetBits / Bits. A Bloom filter at its planned size is
	// about half full.
	FillRatio float64 `json:"fill_ratio"`

	// HashFunctions is the number of bits for each key in the newest layer,
	// or the two buckets of a cuckoo filter.
	HashFunctions int `json:"hash_functions"`

	// EstimatedFPP is the chance that an absent key is reported present. It
	// allows for the weaknesses of Guava's strategies, as ExpectedFPP does not.
	EstimatedFPP float64 `json:"estimated_fpp"`

	// ApproximateCount estimates the distinct keys held, and is math.MaxInt64
	// once every bit is set. A rotating filter counts a key in each generation
	// that holds it. A cuckoo filter's count is exact.
	ApproximateCount int64 `json:"approximate_count"`

	Bytes      int64 `json:"bytes"`      // memory that holds the bits
	Layers     int   `json:"layers"`     // over all generations; 1 for a fixed filter
	Generation int64 `json:"generation"` // windows that a rotating filter has seen pass
}

// add counts one more layer, newer than those already in s.
func (s *Stats) add(layer summary) {
	s.Bits += layer.bitSize()
	s.SetBits += layer.setBits
	s.FillRatio = float64(s.SetBits) / float64(s.Bits)
	s.HashFunctions = layer.hashes
	s.EstimatedFPP += (1 - s.EstimatedFPP) * layer.trueRate()
	s.ApproximateCount = addCounts(s.ApproximateCount, layer.count())
	s.Bytes = s.Bits / 8
	s.Layers++
}

// addCounts stops at math.MaxInt64.
func addCounts(a, b int64) int64 {
	if a+b < 0 {
		return math.MaxInt64
	}
	return a + b
}

// Estimate returns the Stats that [NewBloomFilter]'s filter will have once it
// holds expectedInsertions keys. It allocates no filter, so only the format
// limits the size. The snapshot takes Bytes and a 6-byte header.
func Estimate(expectedInsertions int, errorRate float64) (Stats, error) {
	bitSize, hashes, err := plan(expectedInsertions, errorRate)
	if err != nil {
		return Stats{}, err
	}
	words := wordsFor(bitSize)
	if err := checkFormat(words); err != nil {
		return Stats{}, err
	}
	full := summary{header: header{mitz64, hashes, int(words)}}
	setBits, _ := full.expectedBits(float64(expectedInsertions) * float64(hashes))
	full.setBits = int64(math.Round(setBits))

	var s Stats
	s.add(full)
	s.ApproximateCount = int64(expectedInsertions)
	return s, nil
}

// Stats describes the filter. It is all zeros for the zero value. It takes constant
// time, except that it counts the bits once after a Merge or Intersect.
func (f *BloomFilter) Stats() (s Stats) {
	if layer := f.summary(); layer.scheme != noScheme {
		s.add(layer)
	}
	return s
}

// ExpectedFPP equals Guava's expectedFpp: the fill ratio to the power of the
// hash count. For a small filter at a low rate, or a large one under
// [Murur128Mitz32], the true rate is far higher. [Stats].EstimatedFPP has it.
func (f *BloomFilter) ExpectedFPP() float64 { return f.summary().textbookRate() }

// ApproximateElementCount estimates the number of distinct keys put, as Guava's
// approximateElementCount does. It is math.MaxInt64 once every bit is set.
func (f *BloomFilter) ApproximateElementCount() int64 { return f.summary().count() }

// BitSize returns the number of bits, a multiple of 64.
func (f *BloomFilter) BitSize() int64 { return f.header().bitSize() }

// HashCount returns the number of bits that each key sets.
func (f *BloomFilter) HashCount() int { return f.header().hashes }

// Strategy returns the filter's strategy, or nil for the zero value.
func (f *BloomFilter) Strategy() Strategy { return f.header().scheme.strategy() }

func (f *BloomFilter) header() header {
	if a := f.bits(); a != nil {
		return a.header()
	}
	return header{scheme: noScheme}
}

// A summary is everything about a Bloom filter but its words.
type summary struct {
	header
	setBits int64
}

func (f *BloomFilter) summary() summary {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.bits()
	if a == nil {
		return summary{scheme: noScheme}
	}
	if f.needsCount {
		f.setBits = countWords(a.words)
		f.needsCount = false
	}
	return summary{a.header(), f.setBits}
}

func (s summary) fill() float64 { return float64(s.setBits) / float64(s.bitSize()) }

func (s summary) count() int64 {
	switch s.setBits {
	case 0:
		return 0
	case s.bitSize():
		return math.MaxInt64
	}
	return int64(math.Round(-math.Log1p(-s.fill()) * float64(s.bitSize()) / float64(s.hashes)))
}
