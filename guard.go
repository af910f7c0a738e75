package bloomfilter

import (
	"sync"
	"sync/atomic"
)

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
