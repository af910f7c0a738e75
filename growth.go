package bloomfilter

import (
	"math"
	"sort"
)

// A growth sizes the layers of a generation, after Almeida and others' "Scalable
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
	maxLayers  = 255

	// Two of a billion keys share their whole 128-bit hash more often than this.
	leastRate = 1e-30

	// maxLayerWords is what both the format and this platform's int allow.
	maxLayerWords int64 = min(maxWords, math.MaxInt/8) &^ (blockWords - 1)
)

// newGrowth divides the rate and the cap among a number of generations.
func newGrowth(keys int, rate float64, maxBytes, generations int64) (growth, error) {
	if err := checkPlan(keys, rate); err != nil {
		return growth{}, err
	}
	if rate < leastRate {
		return growth{}, errorf(ErrInvalidArgument, "error rate is %v, and a 128-bit hash cannot promise less than %v", rate, leastRate)
	}
	g := growth{int64(max(1, keys)), rate / float64(generations), shareOf(maxBytes, generations)}
	words := g.design(0).words(g.keys)
	if words > maxLayerWords {
		return growth{}, errorf(ErrTooLarge, "%d keys at error rate %v need a first layer larger than the format allows; start with fewer or raise the rate", keys, rate)
	}
	if 8*words > g.maxBytes {
		return growth{}, errorf(ErrTooLarge, "%d keys at error rate %v need a first layer of %d bytes, over the limit of %d; raise the rate or WithMaxBytes", keys, rate, 8*words, g.maxBytes)
	}
	return g, nil
}

// shareOf returns one generation's share of a byte cap, of which 0 is none.
func shareOf(maxBytes, generations int64) int64 {
	if maxBytes == 0 || maxBytes == noCap {
		return noCap
	}
	return maxBytes / generations
}

// within returns the plan under another byte cap, with fewer keys if they must be.
func (g growth) within(maxBytes int64) growth {
	g.maxBytes = maxBytes
	_, capacity := g.size(generationSize{}, g.keys)
	g.keys = min(g.keys, capacity)
	return g
}

// A design is how a layer meets its share of the rate.
type design struct {
	blocks int64   // that each key has bits in
	load   float64 // the most keys that a block may have, on average
}

// design splits a layer's rate over blocks. A block is most compact when it lets
// one absent key in 2^8 pass. It is pushed as far as one in 2^12 if that spares
// every key a second cache miss.
func (g growth) design(layer int) design {
	bits := -math.Log2(g.rate) - math.Log2(firstShare) - float64(layer)*math.Log2(tightening)
	blocks := math.Floor(bits/8 + 0.4)
	blocks = min(max(1, blocks), maxHashes/blockWords)
	rate := math.Exp2(-bits / blocks)

	// The load is a whole number of 32nds, so that every platform finds the same one.
	const parts = 32
	load := 1 + sort.Search(128*parts, func(n int) bool { return blockRate(float64(n+2)/parts) > rate })
	return design{int64(blocks), float64(load) / parts}
}

// words returns the size of a layer for some keys, or more than maxLayerWords.
func (d design) words(keys int64) int64 {
	blocks := math.Ceil(float64(keys) * float64(d.blocks) / d.load)
	blocks = min(max(blocks, float64(d.blocks)), maxWords)
	return blockWords * int64(blocks)
}

func (d design) header(words int64) header {
	return header{blocked, int(blockWords * d.blocks), int(words)}
}

// A generationSize is what planning a layer needs to know of those before it.
type generationSize struct {
	layers   int
	bytes    int64
	capacity int64 // of the newest layer
}

func (d design) capacity(words int64) int64 {
	return int64(float64(words/blockWords) * d.load / float64(d.blocks))
}

// size plans the next layer, for about the given keys if the cap allows.
func (g growth) size(before generationSize, keys int64) (h header, capacity int64) {
	d := g.design(before.layers)
	words := d.words(keys)
	room := (g.maxBytes - before.bytes) / 8
	leavesRoom := 3*words <= room // for a next layer of twice the size
	if leavesRoom && before.layers == 0 {
		return d.header(words), keys
	}
	if !leavesRoom {
		words = room &^ (blockWords - 1)
	}
	words = min(words, maxLayerWords)
	if words < blockWords && before.layers == 0 { // under the cap of a restore
		words = blockWords
	}
	return d.header(words), d.capacity(words)
}

// next plans the layer after some, and reports whether the cap leaves room for
// one that is worth having.
func (g growth) next(before generationSize) (h header, capacity int64, ok bool) {
	h, capacity = g.size(before, 2*before.capacity)
	return h, capacity, capacity > before.capacity/2 && before.layers < maxLayers
}

// canStillHold reports whether some layers, overfilled as they are, leave every
// later layer its share of the rate. Only then does growing again restore the promise.
func (g growth) canStillHold(layers int, theirRate float64) bool {
	laterShares := firstShare * math.Pow(tightening, float64(layers)) / (1 - tightening)
	return theirRate <= g.rate*(1-laterShares)
}
