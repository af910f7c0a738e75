package bloomfilter

import (
	"math"
	"math/bits"
	"slices"
	"sort"
	"sync/atomic"
)

// A layer is one Bloom filter of a growing one.
//
// It is blocked, after Putze, Sanders and Singler's "Cache-, Hash- and
// Space-Efficient Bloom Filters". A key sets one bit in each word of a 64-byte
// block, and for a lower rate it does so in several blocks. Only a layer from a
// version 1 save has Guava's probes instead.
type layer struct {
	bitArray

	_        cacheLinePad
	setBits  int64
	capacity int64 // keys that it can take at its rate
	held     int64 // keys that it has taken; capacity+1 past the byte cap
}

func (l *layer) summary() summary { return summary{l.header(), l.setBits} }

// blockStart returns the first word of the block that a digest selects in a layer.
func blockStart(d Digest, words int) uint64 {
	block, _ := bits.Mul64(d.h1, uint64(words)/blockWords)
	return blockWords * block
}

const blockWords = 8

func (l *layer) overfull() bool { return l.held > l.capacity }

func (l *layer) block(d Digest) []uint64 {
	start := blockStart(d, len(l.words))
	return l.words[start : start+blockWords : start+blockWords]
}

// blockProbe returns the probe for one word of a digest's block: six bits of h2.
func blockProbe(d Digest, word uint) uint64 { return d.h2 >> (6 * word) }

// nextBlock gives the digest for a key's next block, independent of the last.
func nextBlock(d Digest) Digest { return finalize(d.h1+goldenRatio, d.h2) }

func (l *layer) add(d Digest, shared bool) {
	if !l.overfull() {
		l.held++
	}
	if l.scheme != blocked {
		l.setBits += l.put(d, shared)
		return
	}
	alreadySet := setBlock(l.block(d), d, shared)
	for i := blockWords; i < int(l.hashes); i += blockWords {
		d = nextBlock(d)
		alreadySet += setBlock(l.block(d), d, shared)
	}
	l.setBits += int64(l.hashes) - int64(alreadySet)
}

func setBlock(block []uint64, d Digest, shared bool) (alreadySet uint64) {
	for i := range block {
		alreadySet += setBit(&block[i], blockProbe(d, uint(i)), shared)
	}
	return alreadySet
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

// has starts with the newest layer, which is the largest.
func (l layers) has(d Digest) bool {
	half := firstHalf(d)
	for i := len(l) - 1; i >= 0; i-- {
		layer := l[i]
		if layer.scheme != blocked {
			if layer.has(d) {
				return true
			}
			continue
		}
		block := layer.block(d)
		if half.missingFrom(block) != 0 || secondHalf(d).missingFrom(block[4:]) != 0 {
			continue
		}
		if layer.hashes == blockWords || layer.hasLaterBlocks(d) {
			return true
		}
	}
	return false
}

func secondHalf(d Digest) halfBlock {
	return halfBlock{blockBit(d, 4), blockBit(d, 5), blockBit(d, 6), blockBit(d, 7)}
}

// A halfBlock is a key's bits in four words of its first block. They are the same in
// every layer, and the first four are enough to pass over nearly every one that lacks it.
type halfBlock struct{ bit0, bit1, bit2, bit3 uint64 }

func firstHalf(d Digest) halfBlock {
	return halfBlock{blockBit(d, 0), blockBit(d, 1), blockBit(d, 2), blockBit(d, 3)}
}

func (h halfBlock) missingFrom(b []uint64) uint64 {
	return missing(&b[3], h.bit3) | missing(&b[2], h.bit2) | missing(&b[1], h.bit1) | missing(&b[0], h.bit0)
}

// markHeld sets found[i] if a layer has digests[i], of which there are at most
// putsPerLock. It takes one layer at a time, so that the cache misses overlap.
func (l layers) markHeld(digests []Digest, found []bool) {
	var halves [putsPerLock]halfBlock
	for i, d := range digests {
		halves[i] = firstHalf(d)
	}
	for n, layer := range l {
		for candidates := layer.candidates(digests, &halves); candidates != 0; candidates &= candidates - 1 {
			i := bits.TrailingZeros64(candidates)
			found[i] = found[i] || l[n:n+1].has(digests[i])
		}
	}
}

// candidates returns a bit for each digest whose halfBlock the layer has.
func (l *layer) candidates(digests []Digest, halves *[putsPerLock]halfBlock) (mask uint64) {
	if l.scheme != blocked {
		return 1<<uint(len(digests)) - 1
	}
	words := l.words
	prefetchBlocks(words, digests)
	for i, d := range digests {
		start := blockStart(d, len(words))
		var isCandidate uint64
		if halves[i].missingFrom(words[start:start+4:start+4]) == 0 {
			isCandidate = 1 // with no branch to mispredict
		}
		mask |= isCandidate << (uint(i) & 63)
	}
	return mask
}

// prefetchBlocks brings each digest's block into the cache. It loads one word of
// each and nothing else, so that many misses are in flight at once.
func prefetchBlocks(words []uint64, digests []Digest) {
	const smallLayer = 64 << 10 / 8 // which stays in the cache
	if len(words) <= smallLayer {
		return
	}
	var starts [putsPerLock]uint64
	for i, d := range digests {
		starts[i] = blockStart(d, len(words))
	}
	for _, start := range starts[:len(digests)] {
		atomic.LoadUint64(&words[start])
	}
}

func blockBit(d Digest, word uint) uint64 { return 1 << (blockProbe(d, word) & 63) }

func (l *layer) hasLaterBlocks(d Digest) bool {
	var anyMissing uint64
	for i := blockWords; i < int(l.hashes); i += blockWords {
		d = nextBlock(d)
		block := l.block(d)
		for word := range block {
			anyMissing |= missing(&block[word], blockBit(d, uint(word)))
		}
	}
	return anyMissing == 0
}

func missing(word *uint64, bit uint64) uint64 { return bit &^ atomic.LoadUint64(word) }

// prefetch brings every block that putting the digests will set into the cache.
func (l *layer) prefetch(digests []Digest) {
	if l.scheme != blocked || len(l.words) <= cachedWords/4 {
		return
	}
	prefetchBlocks(l.words, digests)
	var room [putsPerLock]Digest
	later := room[:copy(room[:], digests)]
	for i := blockWords; i < int(l.hashes); i += blockWords {
		for j, d := range later {
			later[j] = nextBlock(d)
		}
		prefetchBlocks(l.words, later)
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

func (l layers) size() generationSize {
	return generationSize{len(l), l.bytes(), l.newest().capacity}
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

func newLayer(h header, capacity int64) *layer {
	l := &layer{capacity: capacity}
	l.allocate(h)
	return l
}

func (g growth) first() layers {
	h, capacity := g.size(generationSize{}, g.keys)
	return layers{newLayer(h, capacity)}
}

// next plans the layer after some, and reports whether the cap leaves room for
// one that is worth having.
func (g growth) next(before generationSize) (h header, capacity int64, ok bool) {
	h, capacity = g.size(before, 2*before.capacity)
	return h, capacity, capacity > before.capacity/2 && before.layers < maxLayers
}

// grow returns one more layer if it can. It leaves l as it is, for lookups.
func (g growth) grow(l layers) layers {
	h, capacity, ok := g.next(l.size())
	if !ok {
		return l
	}
	return append(slices.Clip(l), newLayer(h, capacity))
}
