package bloomfilter

import "sync/atomic"

// A bitArray is a Bloom filter without its lock. Whoever owns it holds a mutex
// around everything but has, which needs none once shared is set.
type bitArray struct {
	// Fixed at construction.
	words      []uint64
	reciprocal uint64
	hashes     int
	scheme     scheme

	// shared says that lookups may be running without the lock, so that words
	// must be stored atomically. It is never cleared.
	shared bool

	_       cacheLinePad
	setBits int64
	loans   int // WriteTo calls reading words; while any is, nothing may write
}

// cacheLinePad keeps what writers change away from what lookups read.
type cacheLinePad [64]byte

func newBitArray(s scheme, words, hashes int) *bitArray {
	return &bitArray{words: make([]uint64, words), reciprocal: reciprocalOf(uint64(words)), hashes: hashes, scheme: s}
}

func (a *bitArray) bitSize() int64 { return 64 * int64(len(a.words)) }

// clone returns an unshared copy.
func (a *bitArray) clone() *bitArray {
	words := make([]uint64, len(a.words))
	copy(words, a.words)
	return &bitArray{words: words, reciprocal: a.reciprocal, hashes: a.hashes, scheme: a.scheme, setBits: a.setBits}
}

// put sets a key's bits and reports whether any was clear.
func (a *bitArray) put(d digest) bool {
	words, r := a.words, a.reciprocal
	var held uint64
	switch probe, left := d.h1, a.hashes; {
	case a.scheme != mitz64:
		for i := 0; i < left; i++ {
			held += setBit(words, r, a.scheme.probe(d, i), a.shared) & 1
		}
	case a.shared:
		for ; left > 0; left, probe = left-1, probe+d.h2 {
			held += setBit(words, r, probe, true) & 1
		}
	default:
		for ; left > 0; left, probe = left-1, probe+d.h2 {
			held += setBit(words, r, probe, false) & 1
		}
	}
	added := int64(a.hashes) - int64(held)
	a.setBits += added
	return added != 0
}

// has reports whether all of a key's bits are set.
func (a *bitArray) has(d digest) bool {
	words, r := a.words, a.reciprocal
	probe, step, left := d.h1, d.h2, a.hashes
	if a.scheme != mitz64 {
		all := uint64(1)
		for i := 0; i < left && (i&3 != 0 || all != 0); i++ {
			all &= getBit(words, r, a.scheme.probe(d, i))
		}
		return all != 0
	}
	// For an absent key, a branch on one bit is a coin toss. A branch on four
	// is predictable, and their cache misses overlap.
	if left >= 4 {
		if getBit(words, r, probe)&getBit(words, r, probe+step)&
			getBit(words, r, probe+2*step)&getBit(words, r, probe+3*step)&1 == 0 {
			return false
		}
		left, probe = left-4, probe+4*step
	}
	for ; left > 0; left, probe = left-1, probe+step {
		if getBit(words, r, probe)&1 == 0 {
			return false
		}
	}
	return true
}

// getBit returns a word whose lowest bit is the one that probe selects.
func getBit(words []uint64, reciprocal, probe uint64) uint64 {
	return atomic.LoadUint64(&words[wordIndex(probe, uint64(len(words)), reciprocal)]) >> (probe & 63)
}

// setBit sets the bit that probe selects, and returns what getBit would have.
// It always stores: a branch on the old bit would cost more than it saves.
func setBit(words []uint64, reciprocal, probe uint64, shared bool) uint64 {
	word := &words[wordIndex(probe, uint64(len(words)), reciprocal)]
	old := *word
	if shared {
		atomic.StoreUint64(word, old|1<<(probe&63))
	} else {
		*word |= 1 << (probe & 63)
	}
	return old >> (probe & 63)
}
