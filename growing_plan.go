package bloomfilter

import (
	"math"
	"sort"
)

// A growth sizes the layers of a stack, after Almeida and others' "Scalable
// Bloom Filters". Each layer holds twice the keys of the one before, and layer
// i may use firstShare * tightening^i of the error rate. Those shares add up to
// 5/6, which leaves room for the luck of a particular set of keys.
type growth struct {
	keys     int64 // in the first layer
	rate     float64
	maxBytes int64
}

const (
	firstShare = 0.125
	tightening = 0.85
	noCap      = math.MaxInt64

	// maxLayerWords is what both the format and this platform's int allow. Both
	// are one less than a power of two, so the smaller is their common bits.
	maxLayerWords = maxWords & int64(noLimit/8)
)

// newGrowth divides the rate and the cap among a number of generations.
func newGrowth(keys int, rate float64, maxBytes int64, generations int64) (growth, error) {
	if err := checkPlan(keys, rate); err != nil {
		return growth{}, err
	}
	g := growth{int64(keys), rate / float64(generations), maxBytes}
	if keys == 0 {
		g.keys = 1
	}
	limit := maxBytes / generations
	if maxBytes == noCap {
		// At a very low rate even a few keys need a huge layer: see layerRate.
		limit = int64(math.Min(math.Max(DefaultMaxSerializedSize, 16*float64(keys)), 8*float64(maxLayerWords)))
	} else {
		g.maxBytes = limit
	}
	if words := g.words(0, g.keys); words > maxLayerWords {
		return growth{}, errorf(ErrTooLarge, "%d keys at error rate %v need a first layer larger than the format allows; start with fewer or raise the rate", keys, rate)
	} else if 8*words > limit {
		return growth{}, errorf(ErrTooLarge, "%d keys at error rate %v need a first layer of %d bytes, over the limit of %d; raise the rate or WithMaxBytes", keys, rate, 8*words, limit)
	}
	return g, nil
}

// layerRate bounds the false-positive rate of a layer that holds the given keys.
//
// The first term is the textbook's. The second is what Guava's probes add: a
// key's bits follow from just two numbers below the bit size, so a key can
// share both with a stored one, or have a step that revisits its own bits. Its
// factor measures 2 to 12 when the word count is odd, but about 1.6 times the
// hash count when that is a power of two. So layers have odd word counts.
func layerRate(keys, words int64, hashes int) float64 {
	n, m, k := float64(keys), 64*float64(words), float64(hashes)
	return math.Pow(-math.Expm1(-k*n/m), k) + 16*n/(m*m)
}

// target returns the rate and the hash count of a layer.
func (g growth) target(layer int) (rate float64, hashes int) {
	rate = g.rate * firstShare * math.Pow(tightening, float64(layer))
	return rate, int(math.Min(math.Round(-math.Log2(rate)), maxHashes))
}

// words returns the least odd number of words in which a layer holds the given
// keys, or more than maxLayerWords if there is none.
func (g growth) words(layer int, keys int64) int64 {
	rate, hashes := g.target(layer)
	return 1 + 2*int64(sort.Search(int(maxLayerWords/2+1), func(half int) bool {
		return layerRate(keys, 1+2*int64(half), hashes) <= rate
	}))
}

// size plans a layer for about the given keys, after layers that take usedBytes.
// It returns the layer's words and the keys that it can really hold.
func (g growth) size(layer int, keys, usedBytes int64) (words, capacity int64) {
	wanted := g.words(layer, keys)
	words = wanted
	// A layer that leaves no room for the next takes all that the cap has left.
	if room := (g.maxBytes - usedBytes) / 8; 3*words > room {
		words = (room - 1) | 1
	}
	if words > maxLayerWords {
		words = maxLayerWords
	}
	if words == wanted {
		return words, keys
	}
	rate, hashes := g.target(layer)
	for step := int64(1) << 37; step > 0 && words > 0; step /= 2 {
		if layerRate(capacity+step, words, hashes) <= rate {
			capacity += step
		}
	}
	return words, capacity
}
