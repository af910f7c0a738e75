package bloomfilter

import (
	"math"
)

// checkPlan refuses a key count or an error rate that no filter can have.
func checkPlan(keys int, errorRate float64) error {
	if keys < 0 {
		return errorf(ErrInvalidArgument, "expected insertions is %d, and must not be negative", keys)
	}
	if !(errorRate > 0 && errorRate < 1) { // written so that NaN fails
		return errorf(ErrInvalidArgument, "error rate is %v, and must be above 0 and below 1", errorRate)
	}
	return nil
}

// plan returns the bits and hashes of a filter for keys at errorRate.
func plan(keys int, errorRate float64) (bitSize int64, hashes int, err error) {
	if err := checkPlan(keys, errorRate); err != nil {
		return 0, 0, err
	}
	bitSize, hashes = optimalSize(int64(keys), errorRate)
	if bitSize == 0 {
		return 0, 0, errorf(ErrInvalidArgument, "%d insertions at error rate %v come to zero bits; lower the rate", keys, errorRate)
	}
	if hashes > maxHashes {
		return 0, 0, errorf(ErrInvalidArgument, "error rate %v needs %d hash functions, and the format allows %d; raise the rate", errorRate, hashes, maxHashes)
	}
	return bitSize, hashes, nil
}

// optimalSize returns the bits and hashes that Guava 33 chooses.
func optimalSize(keys int64, errorRate float64) (bitSize int64, hashes int) {
	// math.Log and Java's Math.log can differ in the last place. That matters
	// only at a rounding edge, so only there is the slow logarithm needed.
	ln := math.Log(errorRate)
	bitsBelow, hashesBelow := guavaSize(keys, ln*(1-1e-15))
	bitsAbove, hashesAbove := guavaSize(keys, ln*(1+1e-15))
	if bitsBelow != bitsAbove || hashesBelow != hashesAbove {
		return guavaSize(keys, roundedLog(errorRate))
	}
	return bitsBelow, hashesBelow
}

// guavaSize is Guava's formula. It clamps a size that no filter can have, for
// checkWords to refuse.
func guavaSize(keys int64, lnRate float64) (bitSize int64, hashes int) {
	// This is a variable, so that it is squared in float64 as in Java. The exact
	// constant differs in the last place, and now and then in the word count.
	ln2 := float64(math.Ln2)
	bits := -max(1, float64(keys)) * lnRate / (ln2 * ln2)
	bitSize = int64(min(bits, 1<<62))
	hashes = int(max(1, math.Round(-lnRate/ln2)))
	return bitSize, hashes
}

// wordsFor rounds a positive number of bits up to whole words.
func wordsFor(bitSize int64) int64 { return (bitSize-1)/64 + 1 }

// roundedLog returns the float64 nearest to ln x, on every platform. That is
// what HotSpot's Math.log returns, and what math.Log misses for some inputs.
func roundedLog(x float64) float64 {
	f, exponent := math.Frexp(x)
	if f < math.Sqrt2/2 {
		f *= 2
		exponent--
	}
	// ln f = 2(z + z³/3 + z⁵/5 + ...) for z = (f-1)/(f+1), and |z| < 0.18.
	z := wide{f - 1, 0}.over(wide{f, 0}.plus(wide{1, 0}))
	square := z.times(z)
	ln2 := wide{math.Ln2, 2.3190468138462996e-17}
	sum := ln2.times(wide{float64(exponent), 0})
	for n := 1.0; n < 45; n += 2 {
		sum = sum.plus(z.over(wide{n / 2, 0}))
		z = z.times(square)
	}
	return sum.high
}

// A wide is the unevaluated sum of two floats, good for about 106 bits
// (Dekker's double-length arithmetic).
type wide struct{ high, low float64 }

func (a wide) plus(b wide) wide {
	sum := a.high + b.high
	part := sum - a.high
	rest := (a.high - (sum - part)) + (b.high - part) + a.low + b.low
	high := sum + rest
	return wide{high, rest - (high - sum)}
}

func (a wide) times(b wide) wide {
	product := float64(a.high * b.high) // the conversion forbids fusing
	return wide{product, 0}.plus(wide{math.FMA(a.high, b.high, -product) + a.high*b.low + a.low*b.high, 0})
}

func (a wide) over(b wide) wide {
	quotient := a.high / b.high
	rest := a.plus(b.times(wide{-quotient, 0}))
	return wide{quotient, 0}.plus(wide{rest.high / b.high, 0})
}
