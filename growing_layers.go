package bloomfilter

import (
	"math/bits"
	"slices"
	"sync/atomic"
)

// A layer is one Bloom filter of a growing one. It is blocked, unless it is from a
// version 1 save and has Guava's probes.
type layer struct {
	bitArray

	_        cacheLinePad
	setBits  int64
	capacity int64 // keys that it can take at its rate
	held     int64 // keys that it has taken; capacity+1 past the byte cap

	// rateLost is set if layers were overfilled under an earlier cap, by so much that
	// the generation cannot hold its rate. Each new layer inherits it.
	rateLost bool
}

func (l *layer) summary() summary { return summary{l.header(), l.setBits} }

// pastCap reports whether the layer is full, and the cap left no room for another.
func (l *layer) pastCap() bool { return l.held > l.capacity }

// overfull is true of a generation's newest layer if the generation does not hold its rate.
func (l *layer) overfull() bool { return l.pastCap() || l.rateLost }

func (l *layer) block(d Digest) []uint64 {
	start := blockStart(d, len(l.words))
	return l.words[start : start+blockWords : start+blockWords]
}

func (l *layer) add(d Digest, shared bool) {
	if !l.pastCap() {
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

func (l layers) empty() bool { return l.leastKeys() == 0 }

// leastKeys returns about the fewest keys that could have set the layers' bits. It
// is 0 only if no bit is set.
func (l layers) leastKeys() (keys int64) {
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

// rate returns the chance that the layers have an absent key.
func (l layers) rate() float64 {
	var stats Stats
	for _, a := range l {
		stats.add(a.summary())
	}
	return stats.EstimatedFPP
}

func (l layers) size() generationSize {
	return generationSize{len(l), l.bytes(), l.newest().capacity}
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

// grow returns one more layer if it can.
func (g growth) grow(l layers) layers {
	h, capacity, ok := g.next(l.size())
	if !ok {
		return l
	}
	return l.with(h, capacity)
}

// with returns one more layer. It leaves l as it is, for lookups.
func (l layers) with(h header, capacity int64) layers {
	next := newLayer(h, capacity)
	next.rateLost = l.newest().overfull()
	return append(slices.Clip(l), next)
}
