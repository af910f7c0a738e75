package bloomfilter

import (
	"math"
	"math/bits"
	"sort"
	"sync/atomic"
)

// A layer is one Bloom filter of a growing one.
//
// It is blocked, after Putze, Sanders and Singler's "Cache-, Hash- and
// Space-Efficient Bloom Filters": a key sets one bit in each word of a 64-byte
// block, and for a lower rate does so in several blocks. Only a layer from a
// version 1 save has Guava's probes.
type layer struct {
	bitArray
	capacity int64 // keys that it can take at its rate
	held     int64 // keys that it has taken; capacity+1 past the byte cap
}

const blockWords = 8

func (l *layer) overfull() bool { return l.held > l.capacity }

// block returns the words that h1 selects. Each six bits of h2 select a bit in one of them.
func (l *layer) block(d Digest) []uint64 {
	i, _ := bits.Mul64(d.h1, uint64(len(l.words))/blockWords)
	return l.words[blockWords*i : blockWords*(i+1) : blockWords*(i+1)]
}

func mask(d Digest, word uint) uint64 { return 1 << (d.h2 >> (6 * word) & 63) }

// rehash gives a key's next block and bits, independent of the last.
func rehash(d Digest) Digest { return finalize(d.h1+goldenRatio, d.h2) }

func (l *layer) add(d Digest, shared bool) {
	if !l.overfull() {
		l.held++
	}
	if l.scheme != blocked {
		l.put(d, shared)
		return
	}
	var were uint64
	for left := l.hashes; ; d = rehash(d) {
		b, probes := l.block(d), d.h2
		for i := range b {
			were += setBit(&b[i], probes, shared)
			probes >>= 6
		}
		if left -= blockWords; left == 0 {
			break
		}
	}
	l.setBits += int64(l.hashes) - int64(were)
}

// layers are one generation's, oldest first.
type layers []*layer

func (l layers) newest() *layer { return l[len(l)-1] }

func (l layers) empty() bool { return l.count() == 0 }

// count estimates the keys in the layers. It is 0 only if no bit is set.
func (l layers) count() (keys int64) {
	for _, a := range l {
		if a.setBits > 0 {
			keys = addCounts(keys, a.setBits/int64(a.hashes)+1)
		}
	}
	return keys
}

// has starts with the newest layer, which is the largest. A key has the same
// bits in its first block in every layer, so half of them are worked out once,
// and that half is enough to pass over nearly every layer that lacks it.
func (l layers) has(d Digest) bool {
	m0, m1, m2, m3 := mask(d, 0), mask(d, 1), mask(d, 2), mask(d, 3)
	for i := len(l) - 1; i >= 0; i-- {
		if a := l[i]; a.scheme != blocked {
			if a.has(d) {
				return true
			}
		} else if b := a.block(d); lacks(&b[0], m0)|lacks(&b[1], m1)|lacks(&b[2], m2)|lacks(&b[3], m3) == 0 &&
			lacks(&b[4], mask(d, 4))|lacks(&b[5], mask(d, 5))|lacks(&b[6], mask(d, 6))|lacks(&b[7], mask(d, 7)) == 0 &&
			(a.hashes == blockWords || a.hasOtherBlocks(d)) {
			return true
		}
	}
	return false
}

func lacks(word *uint64, mask uint64) uint64 { return mask &^ atomic.LoadUint64(word) }

func (l *layer) hasOtherBlocks(d Digest) bool {
	all := uint64(1)
	for left := l.hashes - blockWords; left > 0; left -= blockWords {
		d = rehash(d)
		b, probes := l.block(d), d.h2
		for i := range b {
			all &= getBit(&b[i], probes)
			probes >>= 6
		}
	}
	return all != 0
}

// fetch brings each digest's first block in each large layer into the cache, so
// that the misses overlap.
func (l layers) fetch(digests []Digest) {
	for _, a := range l {
		if a.scheme == blocked && len(a.words) > cachedWords/4 {
			for _, d := range digests {
				atomic.LoadUint64(&a.block(d)[0])
			}
		}
	}
}

func (l layers) bytes() (n int64) {
	for _, a := range l {
		n += 8 * int64(len(a.words))
	}
	return n
}

// blockRate returns the chance that a block has all of an absent key's bits,
// when keys fall on blocks in a Poisson spread with the given mean.
func blockRate(load float64) (rate float64) {
	if load > 700 { // where the first term underflows, and the rate is above 0.999
		return 1
	}
	share, clear := math.Exp(-load), 1.0
	for keys, end := 1.0, load+8*math.Sqrt(load)+16; keys < end; keys++ {
		share, clear = share*(load/keys), clear*(63.0/64)
		two := (1 - clear) * (1 - clear)
		rate += share * (two * two) * (two * two)
	}
	return rate
}

func (s summary) blockedRate() float64 {
	return math.Pow(blockRate(-64*math.Log1p(-s.fill())), float64(s.hashes/blockWords))
}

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
