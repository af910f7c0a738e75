package bloomfilter

import "math"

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
	switch bitSize, hashes = optimalSize(int64(keys), errorRate); {
	case bitSize == 0:
		err = errorf(ErrInvalidArgument, "%d insertions at error rate %v come to zero bits; lower the rate", keys, errorRate)
	case hashes > maxHashes:
		err = errorf(ErrInvalidArgument, "error rate %v needs %d hash functions, and the format allows %d; raise the rate", errorRate, hashes, maxHashes)
	}
	return bitSize, hashes, err
}

// optimalSize returns the bits and hashes that Guava 33.4 chooses. Bits past
// any possible filter are clamped, for checkWords to refuse.
func optimalSize(keys int64, errorRate float64) (bitSize int64, hashes int) {
	size := func(lnRate float64) (int64, int) {
		// A variable, so that it is squared in float64 as Java does. The exact
		// constant differs in the last place, and now and then in the word count.
		ln2 := float64(math.Ln2)
		bits := -math.Max(1, float64(keys)) * lnRate / (ln2 * ln2)
		return int64(math.Min(bits, 1<<62)), int(math.Max(1, math.Round(-lnRate/ln2)))
	}
	// math.Log and Java's Math.log can differ in the last place. That matters
	// only at a rounding edge, so only there is the slow logarithm needed.
	ln := math.Log(errorRate)
	bitSize, hashes = size(ln * (1 - 1e-15))
	if b, h := size(ln * (1 + 1e-15)); b != bitSize || h != hashes {
		return size(roundedLog(errorRate))
	}
	return bitSize, hashes
}

// wordsFor rounds a positive number of bits up to whole words.
func wordsFor(bitSize int64) int64 { return (bitSize-1)/64 + 1 }
