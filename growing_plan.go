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

	// maxLayerWords is what both the format and this platform's int allow. Both
	// are one less than a power of two, so the smaller is their common bits.
	maxLayerWords = maxWords & int64(noLimit/8) &^ (blockWords - 1)
)

// newGrowth divides the rate and the cap among a number of generations.
func newGrowth(keys int, rate float64, maxBytes, generations int64) (growth, error) {
	if err := checkPlan(keys, rate); err != nil {
		return growth{}, err
	}
	g := growth{int64(keys), rate / float64(generations), shareOf(maxBytes, generations)}
	if keys == 0 {
		g.keys = 1
	}
	if rate < leastRate {
		return g, errorf(ErrInvalidArgument, "error rate is %v, and a 128-bit hash cannot promise less than %v", rate, leastRate)
	}
	switch words := g.design(0).words(g.keys); {
	case words > maxLayerWords:
		return g, errorf(ErrTooLarge, "%d keys at error rate %v need a first layer larger than the format allows; start with fewer or raise the rate", keys, rate)
	case 8*words > g.maxBytes:
		return g, errorf(ErrTooLarge, "%d keys at error rate %v need a first layer of %d bytes, over the limit of %d; raise the rate or WithMaxBytes", keys, rate, 8*words, g.maxBytes)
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
	_, capacity := g.size(nil, g.keys)
	if capacity < g.keys {
		g.keys = capacity
	}
	return g
}

// A design is how a layer meets its share of the rate.
type design struct {
	blocks int64   // for each key
	load   float64 // the most that a block may be chosen, on average
}

// design gives a block about 8 bits of the rate, where it is most compact, but
// up to 12 where that spares every key a second cache miss.
func (g growth) design(layer int) design {
	bits := -math.Log2(g.rate) - math.Log2(firstShare) - float64(layer)*math.Log2(tightening)
	blocks := math.Min(math.Max(1, math.Floor(bits/8+0.4)), maxHashes/blockWords)
	rate := math.Exp2(-bits / blocks)
	const steps = 32 // to a key, so that every platform finds the same load
	load := 1 + sort.Search(128*steps, func(step int) bool { return blockRate(float64(step+2)/steps) > rate })
	return design{int64(blocks), float64(load) / steps}
}

// words returns the size of a layer for some keys, or more than maxLayerWords.
func (d design) words(keys int64) int64 {
	blocks := math.Ceil(float64(keys) * float64(d.blocks) / d.load)
	return blockWords * int64(math.Min(math.Max(blocks, float64(d.blocks)), maxWords))
}

func (d design) capacity(words int64) int64 {
	return int64(float64(words/blockWords) * d.load / float64(d.blocks))
}

// size plans the next layer, for about the given keys if the cap allows.
func (g growth) size(after layers, keys int64) (h header, capacity int64) {
	d := g.design(len(after))
	words := d.words(keys)
	// A layer that leaves no room for the next takes all that the cap has left.
	if room := (g.maxBytes - after.bytes()) / 8; 3*words > room {
		words = room &^ (blockWords - 1)
	} else if len(after) == 0 {
		return header{blocked, int(blockWords * d.blocks), int(words)}, keys
	}
	if words > maxLayerWords {
		words = maxLayerWords
	}
	if words < blockWords && len(after) == 0 { // under the cap of a restore
		words = blockWords
	}
	return header{blocked, int(blockWords * d.blocks), int(words)}, d.capacity(words)
}

func newLayer(h header, capacity int64) *layer {
	return &layer{bitArray: *newBitArray(h.scheme, h.words, h.hashes), capacity: capacity}
}

func (g growth) first() layers { return layers{newLayer(g.size(nil, g.keys))} }

// next plans the layer after some, and reports whether the cap leaves room for
// one that is worth having.
func (g growth) next(after layers) (h header, capacity int64, ok bool) {
	h, capacity = g.size(after, 2*after.newest().capacity)
	return h, capacity, capacity > after.newest().capacity/2 && len(after) < maxLayers
}

// grow returns one more layer if it can. It leaves l as it is, for lookups.
func (g growth) grow(l layers) layers {
	if h, capacity, ok := g.next(l); ok {
		return append(l[:len(l):len(l)], newLayer(h, capacity))
	}
	return l
}
