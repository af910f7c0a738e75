package bloomfilter

import (
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/bits"
	"sort"
)

// Stats describes a filter at one moment. Reading it scans no bits, except in
// a [View] or a [RedisFilter].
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

// Stats describes the filter. It is all zeros for the zero value.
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
func (f *BloomFilter) BitSize() int64 { return f.summary().bitSize() }

// HashCount returns the number of bits that each key sets.
func (f *BloomFilter) HashCount() int { return f.summary().hashes }

// Strategy returns the filter's strategy, or nil for the zero value.
func (f *BloomFilter) Strategy() Strategy { return f.summary().scheme.strategy() }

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
	return summary{a.header(), f.setBits}
}

func (s summary) fill() float64 { return float64(s.setBits) / float64(s.bitSize()) }

// textbookRate is the chance that independent, even probes all find a set bit.
func (s summary) textbookRate() float64 {
	if s.setBits == 0 {
		return 0
	}
	return math.Pow(s.fill(), float64(s.hashes))
}

func (s summary) count() int64 {
	switch s.setBits {
	case 0:
		return 0
	case s.bitSize():
		return math.MaxInt64
	}
	return int64(math.Round(-math.Log1p(-s.fill()) * float64(s.bitSize()) / float64(s.hashes)))
}

// trueRate is the chance that an absent key is reported present. Guava's probes
// are neither independent nor always even, which can make that far higher than
// the textbook's rate.
func (s summary) trueRate() float64 {
	if s.scheme == blocked {
		return s.blockedRate()
	}
	hit := s.hitChance()
	if hit == 0 || hit == 1 {
		return hit
	}
	textbook := math.Pow(hit, float64(s.hashes))
	unluckyShare := min(1, s.unluckyStrides(hit, textbook)/s.reach())
	return textbook + (1-textbook)*unluckyShare
}

// range32 is the number of different probes under the 32-bit schemes.
const range32 = 1 << 31

// reach returns the number of bits that probes can select.
func (s summary) reach() float64 {
	if s.scheme != mitz64 && s.bitSize() > range32 {
		return range32
	}
	return float64(s.bitSize())
}

// expectedBits returns the bits that some probes are expected to set, and the
// chance that one more probe then finds a set bit.
func (s summary) expectedBits(probes float64) (setBits, hit float64) {
	if s.scheme == mitz64 {
		hit = -math.Expm1(-probes / s.reach())
		return hit * s.reach(), hit
	}
	// Each bit is chosen by the same number of 32-bit probes, but for some
	// favoured bits, which are chosen by one more.
	probesPerBit := float64(range32 / s.bitSize())
	favouredBits := float64(range32 % s.bitSize())
	otherBits := float64(s.bitSize()) - favouredBits
	favouredSet := favouredBits * -math.Expm1(-probes*(probesPerBit+1)/range32)
	otherSet := otherBits * -math.Expm1(-probes*probesPerBit/range32)
	hit = (favouredSet*(probesPerBit+1) + otherSet*probesPerBit) / range32
	return favouredSet + otherSet, hit
}

// hitChance returns the chance that one probe finds a set bit. 2^31 probes do
// not share out evenly over a large filter, and the bits that get more of them
// are both more often set and more often tested.
func (s summary) hitChance() float64 {
	if s.scheme == mitz64 || s.bitSize() < range32/64 {
		return s.fill()
	}
	if s.bitSize() >= range32 {
		return min(1, float64(s.setBits)/range32)
	}
	// Search for the number of probes that would have set this many bits.
	const levels = 1 << 30
	probesAt := func(level int) float64 { return -s.reach() * math.Log1p(-float64(level)/levels) }
	level := sort.Search(levels-1, func(level int) bool {
		setBits, _ := s.expectedBits(probesAt(level))
		return setBits >= float64(s.setBits)
	})
	_, hit := s.expectedBits(probesAt(level))
	return hit
}

// unluckyStrides returns for how many strides, in effect, an absent key passes
// only because its probes are evenly spaced. There are as many strides as bits.
// Some bring the probes back to bits that they have tested, and some follow the
// probes of a stored key.
//
// The spacing is exact modulo the power of two in the bit size. Modulo its odd
// part it is thrown off whenever a probe overflows, which happens to most keys.
func (s summary) unluckyStrides(hit, textbook float64) float64 {
	k := float64(s.hashes)
	size := uint64(s.reach())
	oddPart := float64(size >> uint(bits.TrailingZeros64(size)))

	overlap := min((1+hit)/(1-hit), k) // the shifts at which two keys' probes meet
	following := 2 * overlap * -math.Log(1-hit) / k * (1 - textbook/hit)
	withoutOverflow := overlap / k * (s.circlingStrides(1, 1, hit, textbook) + following)
	if s.scheme != mitz64 { // taking the complement reflects the probes, which doubles a circle
		return s.circlingStrides(oddPart, 2*oddPart, hit, textbook) + withoutOverflow/2
	}
	return s.circlingStrides(oddPart, oddPart, hit, textbook) + withoutOverflow
}

// circlingStrides counts the strides under which probes circle within fewer bits
// than a key has, each weighted by its extra chance to pass. The smallest circle
// has the given strides and bits, and each further one has twice the bits.
func (s summary) circlingStrides(strides, circleBits, hit, textbook float64) (sum float64) {
	counted := 0.0
	for ; circleBits < float64(s.hashes); circleBits *= 2 {
		sum += strides * (math.Pow(hit, circleBits) - textbook)
		counted += strides
		strides = counted
	}
	return sum
}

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
