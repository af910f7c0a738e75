package bloomfilter

import (
	"sync"
	"sync/atomic"
)

// A bitArray is a Bloom filter without its [guard]. Its owner holds the mutex
// around everything but has.
type bitArray struct {
	// Fixed at construction.
	words      []uint64
	reciprocal uint64
	hashes     int
	scheme     scheme
	funnel     *javaFunnel

	_       cacheLinePad
	setBits int64
	loans   int  // WriteTo calls under way; while there are any, no bit may be cleared
	left    bool // to them: the filter has moved on to a copy
}

func newBitArray(s scheme, words, hashes int) *bitArray {
	return &bitArray{words: make([]uint64, words), reciprocal: reciprocalOf(uint64(words)), hashes: hashes, scheme: s}
}

func (a *bitArray) clone() *bitArray {
	words := make([]uint64, len(a.words))
	copy(words, a.words)
	return &bitArray{words: words, reciprocal: a.reciprocal, hashes: a.hashes, scheme: a.scheme, funnel: a.funnel, setBits: a.setBits}
}

// put sets a key's bits and reports whether any was clear.
func (a *bitArray) put(d Digest, shared bool) bool {
	words, r, left := a.words, a.reciprocal, a.hashes
	added := uint64(left)
	switch {
	case a.scheme != mitz64:
		for probe, step := a.scheme.probes32(d); left > 0; left, probe = left-1, probe+step {
			added -= setBit(wordAt(words, r, fold32(probe)), fold32(probe), shared)
		}
	case shared:
		for probe := d.h1; left > 0; left, probe = left-1, probe+d.h2 {
			added -= setBit(wordAt(words, r, probe), probe, true)
		}
	default:
		for probe := d.h1; left > 0; left, probe = left-1, probe+d.h2 {
			added -= setBit(wordAt(words, r, probe), probe, false)
		}
	}
	a.setBits += int64(added)
	return added != 0
}

// has reports whether all of a key's bits are set.
//
// For an absent key, a branch on one bit is a coin toss. A branch on several is
// predictable, and their cache misses overlap. So has tests probes 0 to 3
// together, and the rest in threes from the end, which may test some twice.
func (a *bitArray) has(d Digest) bool {
	if a.scheme != mitz64 || a.hashes < 4 {
		return a.hasGeneral(d)
	}
	words, r, step := a.words, a.reciprocal, d.h2
	p0, p1, p2, p3 := d.h1, d.h1+step, d.h1+2*step, d.h1+3*step
	w0, w1, w2, w3 := wordAt(words, r, p0), wordAt(words, r, p1), wordAt(words, r, p2), wordAt(words, r, p3)
	if getBit(w0, p0)&getBit(w1, p1)&getBit(w2, p2)&getBit(w3, p3)&1 == 0 {
		return false
	}
	for i := a.hashes - 3; i > 1; i -= 3 {
		p0 := d.h1 + uint64(i)*step
		p1, p2 := p0+step, p0+2*step
		w0, w1, w2 := wordAt(words, r, p0), wordAt(words, r, p1), wordAt(words, r, p2)
		if !isSet(w0, p0) || !isSet(w1, p1) || !isSet(w2, p2) {
			return false
		}
	}
	return true
}

// hasGeneral is has for any scheme and hash count.
func (a *bitArray) hasGeneral(d Digest) bool {
	words, r, all := a.words, a.reciprocal, uint64(1)
	if a.scheme == mitz64 {
		for probe, left := d.h1, a.hashes; left > 0; left, probe = left-1, probe+d.h2 {
			all &= getBit(wordAt(words, r, probe), probe)
		}
		return all != 0
	}
	probe, step := a.scheme.probes32(d)
	for i := 1; i <= a.hashes; i, probe = i+1, probe+step {
		if all &= getBit(wordAt(words, r, fold32(probe)), fold32(probe)); i == 4 && all == 0 {
			break
		}
	}
	return all != 0
}

func wordAt(words []uint64, reciprocal, probe uint64) *uint64 {
	return &words[wordIndex(probe, uint64(len(words)), reciprocal)]
}

// getBit returns a number whose lowest bit is the one that probe selects in word.
func getBit(word *uint64, probe uint64) uint64 { return atomic.LoadUint64(word) >> (probe & 63) }

func isSet(word *uint64, probe uint64) bool { return atomic.LoadUint64(word)&(1<<(probe&63)) != 0 }

// setBit sets the bit that probe selects in word, and returns its old value. It
// always stores: a branch on the old bit would cost more than it saves.
func setBit(word *uint64, probe uint64, shared bool) uint64 {
	old := *word
	storeWord(word, old|1<<(probe&63), shared)
	return old >> (probe & 63) & 1
}

// A guard is a filter's mutex, and the way that lookups get past it.
//
// Whatever changes the contents holds the mutex. Lookups load words atomically
// instead, so writers must store them atomically, which is slower. They start
// to only when the first lookup has taken the mutex and set shared.
type guard struct {
	ByValue byValue

	contents atomic.Value // a pointer, replaced under mu; nil in a zero value
	shared   uint32       // set under mu, and never cleared

	_  cacheLinePad
	mu sync.Mutex
}

// byValue is all that encoding/json can see of a filter that it was given by value,
// and so without its methods. It would otherwise write {} and report success.
type byValue struct{}

func (byValue) MarshalText() ([]byte, error) {
	return nil, errorf(ErrInvalidArgument, "a filter cannot be marshalled by value; pass a pointer to it, or to what holds it")
}

// cacheLinePad keeps what writers change away from what lookups read.
type cacheLinePad [64]byte

func (g *guard) isShared() bool { return atomic.LoadUint32(&g.shared) != 0 }

// share must come before any read of words without the mutex.
func (g *guard) share() {
	if atomic.LoadUint32(&g.shared) == 0 {
		g.beginSharing()
	}
}

func (g *guard) beginSharing() {
	g.mu.Lock()
	atomic.StoreUint32(&g.shared, 1)
	g.mu.Unlock()
}

// replace swaps in new contents. Lookups under way finish on the old ones.
func (g *guard) replace(contents interface{}) {
	g.mu.Lock()
	g.contents.Store(contents)
	g.mu.Unlock()
}

func storeWord(word *uint64, value uint64, shared bool) {
	if shared {
		atomic.StoreUint64(word, value)
	} else {
		*word = value
	}
}
