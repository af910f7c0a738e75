package bloomfilter

import (
	"math"
	"math/bits"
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
