package bloomfilter

import (
	"slices"
	"sync/atomic"
)

// A bitArray is a Bloom filter's words, and what is needed to find a key's bits
// in them. Its owner holds a mutex around everything but lookups.
type bitArray struct {
	words      []uint64
	reciprocal uint64 // for wordIndex
	keyHasher
	scheme scheme
	hashes uint8
	sharing
}

func newBitArray(h header) *bitArray {
	a := new(bitArray)
	a.allocate(h)
	return a
}

func (a *bitArray) allocate(h header) {
	a.words = make([]uint64, h.words)
	a.reciprocal = reciprocalOf(h.words)
	a.scheme = h.scheme
	a.hashes = uint8(h.hashes)
}

func (a *bitArray) header() header { return header{a.scheme, int(a.hashes), len(a.words)} }

// keys returns nil for the missing bits of a zero-value filter.
func (a *bitArray) keys() *keyHasher {
	if a == nil {
		return nil
	}
	return &a.keyHasher
}

func (a *bitArray) clone() *bitArray {
	return &bitArray{words: slices.Clone(a.words), reciprocal: a.reciprocal, keyHasher: a.keyHasher, scheme: a.scheme, hashes: a.hashes}
}

// wordAt returns the word that a probe selects.
func wordAt(words []uint64, reciprocal, probe uint64) *uint64 {
	return &words[wordIndex(probe, uint64(len(words)), reciprocal)]
}

// getBit returns a number whose lowest bit is the one that probe selects in word.
func getBit(word *uint64, probe uint64) uint64 {
	return atomic.LoadUint64(word) >> (probe & 63)
}

// setBit sets the bit that probe selects in word, and returns its old value. It
// always stores, because a branch on the old bit would cost more than it saves.
func setBit(word *uint64, probe uint64, shared bool) uint64 {
	old := *word
	storeWord(word, old|1<<(probe&63), shared)
	return old >> (probe & 63) & 1
}

// put sets a key's bits, and returns how many of them were clear.
func (a *bitArray) put(d Digest, shared bool) (newBits int64) {
	words, reciprocal := a.words, a.reciprocal
	var alreadySet uint64
	switch {
	case a.scheme != mitz64:
		probes := a.scheme.probes(d)
		for i := 0; i < int(a.hashes); i++ {
			probe := probes.at(i)
			alreadySet += setBit(wordAt(words, reciprocal, probe), probe, shared)
		}
	// The loop above would do for these two cases, but takes 15% to 25% longer.
	case shared:
		for i := a.hashes; i > 0; i-- {
			alreadySet += setBit(wordAt(words, reciprocal, d.h1), d.h1, true)
			d.h1 += d.h2
		}
	default:
		for i := a.hashes; i > 0; i-- {
			alreadySet += setBit(wordAt(words, reciprocal, d.h1), d.h1, false)
			d.h1 += d.h2
		}
	}
	return int64(a.hashes) - int64(alreadySet)
}

// firstProbes is how many of a key's bits a lookup tests before it may stop. For
// an absent key, a branch on one bit is a coin toss. A branch on four is
// predictable, and their cache misses overlap.
const firstProbes = 4

// has reports whether all of a key's bits are set. It is hasInAnyScheme unrolled
// for the usual filter, which takes 15% off a hit.
func (a *bitArray) has(d Digest) bool {
	if a.scheme != mitz64 || a.hashes < firstProbes {
		return a.hasInAnyScheme(d, firstProbes)
	}
	words, reciprocal := a.words, a.reciprocal
	p0 := d.h1
	p1 := p0 + d.h2
	p2 := p1 + d.h2
	p3 := p2 + d.h2
	w0 := wordAt(words, reciprocal, p0)
	w1 := wordAt(words, reciprocal, p1)
	w2 := wordAt(words, reciprocal, p2)
	w3 := wordAt(words, reciprocal, p3)
	if getBit(w0, p0)&getBit(w1, p1)&getBit(w2, p2)&getBit(w3, p3)&1 == 0 {
		return false
	}
	// The rest go in threes from the end, which may test one or two of those again.
	for i := int(a.hashes) - 3; i > 1; i -= 3 {
		p0 = d.h1 + uint64(i)*d.h2
		p1 = p0 + d.h2
		p2 = p1 + d.h2
		w0 = wordAt(words, reciprocal, p0)
		w1 = wordAt(words, reciprocal, p1)
		w2 = wordAt(words, reciprocal, p2)
		if !isSet(w0, p0) || !isSet(w1, p1) || !isSet(w2, p2) {
			return false
		}
	}
	return true
}

func isSet(word *uint64, probe uint64) bool { return atomic.LoadUint64(word)&(1<<(probe&63)) != 0 }

// hasInAnyScheme may stop once it has tested some probes.
func (a *bitArray) hasInAnyScheme(d Digest, mayStopAfter int) bool {
	words, reciprocal := a.words, a.reciprocal
	probes := a.scheme.probes(d)
	all := uint64(1)
	for i := 0; i < int(a.hashes); i++ {
		if i == mayStopAfter && all == 0 {
			return false
		}
		probe := probes.at(i)
		all &= getBit(wordAt(words, reciprocal, probe), probe)
	}
	return all != 0
}

// cachedWords is about the largest filter that stays in the processor's cache.
const cachedWords = 4 << 20 / 8

func (a *bitArray) isLarge() bool { return len(a.words) > cachedWords }

// hasBeforePut is has, for a put that does not yet hold the mutex. It is false
// while the words are not shared.
//
// Among several writers it loads every word of the key, so that the put does not
// wait for memory while others wait for it. A lone writer would lose 13% by that.
func (a *bitArray) hasBeforePut(d Digest) bool {
	switch a.level.Load() {
	case sharedWithLookups:
		return a.has(d)
	case sharedAmongWriters:
		return a.hasInAnyScheme(d, maxHashes)
	}
	return false
}

// hasAll looks up each digest. It may overwrite them.
func (a *bitArray) hasAll(digests []Digest, results []bool) {
	if a.isLarge() {
		a.uncached().hasAll(digests, results)
		return
	}
	for i, d := range digests {
		results[i] = a.has(d)
	}
}

// prefetch brings the words of some keys into the cache.
func (a *bitArray) prefetch(digests []Digest) {
	if !a.isLarge() {
		return
	}
	var loaded loadedProbes
	for i := 0; i < int(a.hashes); i++ {
		a.uncached().load(&loaded, digests, i)
	}
}

func (a *bitArray) uncached() uncachedBits { return uncachedBits{header: a.header(), array: a.words} }
