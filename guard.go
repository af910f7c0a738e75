package bloomfilter

import (
	"sync"
	"sync/atomic"
)

// A sharing says whether some words are being read without the mutex.
//
// Such reads load words atomically, so writers must then store them atomically
// too. That can double the cost of a put, so they wait until it is needed.
type sharing struct {
	level atomic.Uint32 // raised under the mutex, and never lowered
}

const (
	unshared           = iota
	sharedWithLookups  // which began with the first lookup
	sharedAmongWriters // in a large filter, once two puts have met at the mutex
)

func (s *sharing) isShared() bool { return s.level.Load() != unshared }

// share must come before any read of words without the mutex.
func (s *sharing) share(mu *sync.Mutex) {
	if s.level.Load() == unshared {
		s.begin(mu)
	}
}

func (s *sharing) begin(mu *sync.Mutex) {
	mu.Lock()
	s.level.CompareAndSwap(unshared, sharedWithLookups)
	mu.Unlock()
}

func storeWord(word *uint64, value uint64, shared bool) {
	if shared {
		atomic.StoreUint64(word, value)
	} else {
		*word = value
	}
}

// A guard is the mutex of a growing or cuckoo filter, and what it guards.
type guard[T any] struct {
	notByValue
	sharing
	contents atomic.Pointer[T] // replaced under mu; nil in a zero value

	_  cacheLinePad
	mu sync.Mutex
}

// A cacheLinePad keeps what writers change away from what lookups read.
type cacheLinePad [64]byte

// state returns nil for the zero value.
func (g *guard[T]) state() *T { return g.contents.Load() }

// replace swaps in new contents. Lookups that are under way finish on the old ones.
func (g *guard[T]) replace(contents *T) {
	g.mu.Lock()
	g.contents.Store(contents)
	g.mu.Unlock()
}
