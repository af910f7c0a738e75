package bloomfilter

import (
	"math"
	"math/bits"
	"sort"
)

// This file works out false-positive rates from how full a filter is.

// textbookRate is the chance that independent, even probes all find a set bit.
func (s summary) textbookRate() float64 {
	if s.setBits == 0 {
		return 0
	}
	return math.Pow(s.fill(), float64(s.hashes))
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

// blockRate returns the chance that a block has all of an absent key's bits,
// when keys fall on blocks in a Poisson spread with the given mean.
func blockRate(load float64) (rate float64) {
	if load > 700 { // where the first term underflows, and the rate is above 0.999
		return 1
	}
	share := math.Exp(-load) // of the blocks that have this many keys
	clearChance := 1.0       // of one bit in such a block
	mostKeys := load + 8*math.Sqrt(load) + 16
	for keys := 1.0; keys < mostKeys; keys++ {
		share *= load / keys
		clearChance *= 63.0 / 64
		twoSet := (1 - clearChance) * (1 - clearChance)
		fourSet := twoSet * twoSet
		rate += share * fourSet * fourSet
	}
	return rate
}

func (s summary) blockedRate() float64 {
	load := -64 * math.Log1p(-s.fill())
	return math.Pow(blockRate(load), float64(s.hashes/blockWords))
}
