package bloomfilter

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// A RotatingFilter remembers a key for at least one window after its last Put,
// and forgets it within two. It keeps two generations, each of which grows as a
// [ScalableFilter] does, so the false-positive rate holds through a burst.
//
// It starts no goroutine: the first call after a window ends drops the older
// generation. A clock that steps back only postpones that. Keys, concurrency
// and the zero value are as for [BloomFilter].
type RotatingFilter struct {
	published atomic.Value // a *rotation that nothing changes, for lookups, from the first one on

	_     cacheLinePad
	mu    sync.Mutex
	state rotation
}

// A rotation is the state of a RotatingFilter.
type rotation struct {
	clock             clock
	window            time.Duration
	start             time.Time // of the current generation
	generation        int64
	growth            growth // of each generation
	current, previous stack
}

// A clock is the caller's, or nil for the system's.
type clock func() time.Time

func (c clock) now() time.Time {
	if c == nil {
		return time.Now()
	}
	return c()
}

// expired reports whether the current generation's window has ended.
func (r *rotation) expired() bool {
	if r.clock == nil {
		return time.Since(r.start) >= r.window // half the cost of time.Now
	}
	return r.clock().Sub(r.start) >= r.window
}

// NewRotatingFilter returns an empty filter that is sized for
// insertionsPerWindow distinct keys in each window, and grows if it gets more.
// Each generation's first layer has the limit that [NewScalableFilter] states.
func NewRotatingFilter(insertionsPerWindow int, errorRate float64, window time.Duration, options ...Option) (*RotatingFilter, error) {
	o, err := applyOptions(options)
	if err != nil {
		return nil, err
	}
	if window <= 0 {
		return nil, errorf(ErrInvalidArgument, "window is %v, and must be positive", window)
	}
	g, err := newGrowth(insertionsPerWindow, errorRate, o.maxBytes, 2)
	if err != nil {
		return nil, err
	}
	return &RotatingFilter{state: rotation{clock: o.now, window: window, start: clock(o.now).now(), growth: g, current: newStack(g)}}, nil
}

// Put adds key, or renews it for another window, and reports whether it was
// certainly not held. An unsupported key gives false.
func (f *RotatingFilter) Put(key interface{}) bool {
	added, _ := f.put(key, panics)
	return added
}

// PutChecked is [RotatingFilter.Put] with [ErrUnsupportedKey] for such a key,
// and [ErrOverCapacity], beside a valid result, for any key while a generation
// is past the byte cap.
func (f *RotatingFilter) PutChecked(key interface{}) (bool, error) {
	return f.put(key, returnsError)
}

// MightContain reports whether key may have been put lately. False is certain
// for the last window. It does not renew the key. An unsupported key gives false.
func (f *RotatingFilter) MightContain(key interface{}) bool {
	found, _ := f.lookup(key, panics)
	return found
}

// MightContainChecked is [RotatingFilter.MightContain] with [ErrUnsupportedKey]
// for such a key.
func (f *RotatingFilter) MightContainChecked(key interface{}) (bool, error) {
	return f.lookup(key, returnsError)
}

// Stats describes both generations together.
func (f *RotatingFilter) Stats() (s Stats) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state.window != 0 {
		f.advance()
	}
	f.state.previous.layers.addTo(&s)
	f.state.current.layers.addTo(&s)
	s.Generation = f.state.generation
	return s
}

func (f *RotatingFilter) put(key interface{}, mistake onMistake) (bool, error) {
	d, ok := hashKey(key)
	if !ok {
		return mistake.fail(unsupported(key))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	r := &f.state
	if r.window == 0 {
		return mistake.fail(ErrUninitialized)
	}
	f.advance()
	// The key goes into the current generation whatever the previous one says,
	// because that one is dropped in less than a window.
	before := len(r.current.layers)
	added, err := r.current.put(r.growth, d, f.published.Load() != nil)
	if len(r.current.layers) > before {
		f.republish()
	}
	if r.previous.overCapacity() {
		err = ErrOverCapacity
	}
	return added && !r.previous.layers.has(d), err
}

func (f *RotatingFilter) lookup(key interface{}, mistake onMistake) (bool, error) {
	r, ok := f.published.Load().(*rotation)
	if !ok || r.expired() {
		if r = f.refresh(); r == nil {
			return mistake.fail(ErrUninitialized)
		}
	}
	d, ok := hashKey(key)
	if !ok {
		return mistake.fail(unsupported(key))
	}
	return r.current.layers.has(d) || r.previous.layers.has(d), nil
}

// refresh publishes and returns the present state, or nil for the zero value.
func (f *RotatingFilter) refresh() *rotation {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state.window == 0 {
		return nil
	}
	f.advance()
	return f.publish()
}

// advance drops what has expired. The caller holds the lock.
func (f *RotatingFilter) advance() {
	r := &f.state
	if !r.expired() {
		return
	}
	now := r.clock.now()
	elapsed := now.Sub(r.start)
	windows := int64(elapsed / r.window)
	if windows < 1 { // the clock has just stepped back
		return
	}
	r.previous = stack{}
	if windows == 1 {
		r.previous = r.current
	}
	r.current = newStack(r.growth)
	r.start = now.Add(-(elapsed % r.window))
	if r.generation += windows; r.generation < 0 {
		r.generation = math.MaxInt64
	}
	f.republish()
}

// publish opens the state to lookups. The caller holds the lock.
func (f *RotatingFilter) publish() *rotation {
	r := f.state
	f.published.Store(&r)
	return &r
}

// republish shows a new state to lookups, if there have been any.
func (f *RotatingFilter) republish() {
	if f.published.Load() != nil {
		f.publish()
	}
}
