package bloomfilter

import (
	"math"
	"math/bits"
	"sort"
)

// trueRate is the chance that an absent key is reported present. Guava's probes
// are neither independent nor always even, which can make that far higher.
func (s summary) trueRate() float64 {
	if s.scheme == blocked {
		return s.blockedRate()
	}
	hit := s.hitChance()
	if hit == 0 || hit == 1 {
		return hit
	}
	textbook := math.Pow(hit, float64(s.hashes))
	return textbook + (1-textbook)*math.Min(1, s.dependence(hit, textbook)/s.reach())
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
	favoured, least := float64(range32%s.bitSize()), float64(range32/s.bitSize())
	high, low := -math.Expm1(-probes*(least+1)/range32), -math.Expm1(-probes*least/range32)
	others := float64(s.bitSize()) - favoured
	return favoured*high + others*low, (favoured*(least+1)*high + others*least*low) / range32
}

// hitChance returns the chance that one probe finds a set bit. 2^31 probes do
// not share out evenly over a large filter, and the bits that get more of them
// are both more often set and more often tested.
func (s summary) hitChance() float64 {
	if s.scheme == mitz64 || s.bitSize() < range32/64 {
		return s.fill()
	} else if s.bitSize() >= range32 {
		return math.Min(1, float64(s.setBits)/range32)
	}
	const steps = 1 << 30
	probes := func(step int) float64 { return -s.reach() * math.Log1p(-float64(step)/steps) }
	_, hit := s.expectedBits(probes(sort.Search(steps-1, func(step int) bool {
		setBits, _ := s.expectedBits(probes(step))
		return setBits >= float64(s.setBits)
	})))
	return hit
}

// dependence, over the number of bits, is what is added to the rate because a
// key's probes are a start and a step. Some steps bring the walk back to bits
// that it has tested, and some follow a stored key's walk.
//
// A walk is exact modulo the power of two in the bit size. Modulo the odd part
// it is thrown off course whenever it overflows, which most walks do.
func (s summary) dependence(hit, textbook float64) float64 {
	k, size := float64(s.hashes), int64(s.reach())
	odd := float64(size >> uint(bits.TrailingZeros64(uint64(size))))
	// circling adds up the steps under which a walk stays within a few bits, of
	// which the smallest circle has the given number.
	circling := func(steps, bits float64) (sum float64) {
		if bits >= k {
			return 0
		}
		for all, pass := steps, math.Pow(hit, bits); bits < k; steps, all, bits, pass = all, 2*all, 2*bits, pass*pass {
			sum += steps * (pass - textbook)
		}
		return sum
	}
	spread := math.Min((1+hit)/(1-hit), k) // of the shifts at which two walks overlap
	following := 2 * spread * -math.Log(1-hit) / k * (1 - textbook/hit)
	onCourse := spread / k * (circling(1, 1) + following)
	if s.scheme != mitz64 { // folding also reflects a walk, which doubles its bits
		return circling(odd, 2*odd) + onCourse/2
	}
	return circling(odd, odd) + onCourse
}
