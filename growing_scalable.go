package bloomfilter

import (
	"sync"
	"sync/atomic"
)

// A ScalableFilter is a Bloom filter that grows by adding layers, and keeps
// its false-positive rate however many keys it gets. Keys, concurrency and the
// zero value are as for [BloomFilter].
type ScalableFilter struct {
	published atomic.Value // the stack's layers, for lookups, from the first one on

	_      cacheLinePad
	mu     sync.Mutex
	growth growth
	stack  stack
}

// NewScalableFilter returns an empty filter with room for initialInsertions
// keys before it first grows. It grows without bound unless given
// [WithMaxBytes]. Without that option, the first layer may take up to 64 MiB or
// 16 bytes a key, whichever is more.
func NewScalableFilter(initialInsertions int, errorRate float64, options ...Option) (*ScalableFilter, error) {
	o, err := applyOptions(options)
	if err != nil {
		return nil, err
	}
	g, err := newGrowth(initialInsertions, errorRate, o.maxBytes, 1)
	if err != nil {
		return nil, err
	}
	return &ScalableFilter{growth: g, stack: newStack(g)}, nil
}

// Put adds key and reports whether it was certainly not held. A key that may
// be held already uses no capacity. An unsupported key gives false.
func (f *ScalableFilter) Put(key interface{}) bool {
	added, _ := f.put(key, panics)
	return added
}

// PutChecked is [ScalableFilter.Put] with [ErrUnsupportedKey] for such a key,
// and [ErrOverCapacity], beside a valid result, for any key past the byte cap.
func (f *ScalableFilter) PutChecked(key interface{}) (bool, error) {
	return f.put(key, returnsError)
}

// MightContain reports whether key may have been put. False is certain; true
// is not. An unsupported key gives false.
func (f *ScalableFilter) MightContain(key interface{}) bool {
	found, _ := f.lookup(key, panics)
	return found
}

// MightContainChecked is [ScalableFilter.MightContain] with [ErrUnsupportedKey]
// for such a key.
func (f *ScalableFilter) MightContainChecked(key interface{}) (bool, error) {
	return f.lookup(key, returnsError)
}

// Stats describes all layers together.
func (f *ScalableFilter) Stats() (s Stats) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stack.layers.addTo(&s)
	return s
}

func (f *ScalableFilter) put(key interface{}, mistake onMistake) (bool, error) {
	d, ok := hashKey(key)
	if !ok {
		return mistake.fail(unsupported(key))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	before := len(f.stack.layers)
	if before == 0 {
		return mistake.fail(ErrUninitialized)
	}
	added, err := f.stack.put(f.growth, d, f.published.Load() != nil)
	if len(f.stack.layers) > before {
		f.republish()
	}
	return added, err
}

func (f *ScalableFilter) lookup(key interface{}, mistake onMistake) (bool, error) {
	all, ok := f.published.Load().(layers)
	if !ok {
		f.mu.Lock()
		all = f.publish()
		f.mu.Unlock()
	}
	if all == nil {
		return mistake.fail(ErrUninitialized)
	}
	d, ok := hashKey(key)
	if !ok {
		return mistake.fail(unsupported(key))
	}
	return all.has(d), nil
}

// publish opens the layers to lookups and returns them, or nil for the zero
// value. The caller holds the lock.
func (f *ScalableFilter) publish() layers {
	if f.stack.layers != nil {
		f.published.Store(f.stack.layers)
	}
	return f.stack.layers
}

// republish shows new layers to lookups, if there have been any.
func (f *ScalableFilter) republish() {
	if f.published.Load() != nil {
		f.publish()
	}
}
