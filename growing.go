package bloomfilter

import (
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// A ScalableFilter is a Bloom filter that grows by adding layers, and keeps
// its false-positive rate however many keys it gets. Keys, concurrency and the
// zero value are as for [BloomFilter].
type ScalableFilter struct {
	growing
}

// NewScalableFilter returns an empty filter with room for initialInsertions
// keys before it first grows. The rate may be as low as 1e-30. The filter has
// no size limit unless given [WithMaxBytes].
func NewScalableFilter(initialInsertions int, errorRate float64, options ...Option) (*ScalableFilter, error) {
	o, err := applyOptions(options, "NewScalableFilter", maxBytesOption)
	if err != nil {
		return nil, err
	}
	f := new(ScalableFilter)
	if err := f.init(initialInsertions, errorRate, o, scalableFormat); err != nil {
		return nil, err
	}
	return f, nil
}

// Put adds key and reports whether it was certainly not held. A key that may
// be held already uses no capacity.
func (f *ScalableFilter) Put(key any) bool {
	added, _ := f.putKey(key, putOrRenew, panics)
	return added
}

// MightContain reports whether key may have been put. False is certain; true
// is not.
func (f *ScalableFilter) MightContain(key any) bool {
	found, _ := f.mightContain(key, panics)
	return found
}

// WriteTo writes the filter's versioned, checksummed saved form, which holds
// every key put before the call. Like [BloomFilter.WriteTo], it copies nothing
// and makes no Put wait for w.
func (f *ScalableFilter) WriteTo(w io.Writer) (int64, error) {
	e := encoder{w: w}
	f.save(&e, scalableFormat)
	return e.end()
}

// AppendBinary appends the saved form to b.
func (f *ScalableFilter) AppendBinary(b []byte) ([]byte, error) {
	e := encoder{buffer: b}
	f.save(&e, scalableFormat)
	return e.appended(b)
}

// MarshalBinary returns the saved form.
func (f *ScalableFilter) MarshalBinary() ([]byte, error) { return f.AppendBinary(nil) }

// MarshalText returns the saved form in standard, padded base64.
func (f *ScalableFilter) MarshalText() ([]byte, error) { return appendText(nil, f) }

// UnmarshalBinary replaces the filter's keys with those of a saved one of any
// size. After an error the filter is as it was.
//
// A constructed filter stores new keys by its own size and rate, and keeps its
// [WithMaxBytes] if it has one. A zero value takes the saved ones.
func (f *ScalableFilter) UnmarshalBinary(data []byte) error { return f.restore(data, scalableFormat) }

// UnmarshalText is [ScalableFilter.UnmarshalBinary] for base64.
func (f *ScalableFilter) UnmarshalText(text []byte) error { return unmarshalText(text, f) }

// A RotatingFilter remembers a key for at least one window after its last Put,
// and forgets it within two. It keeps two generations, each of which grows as a
// [ScalableFilter] does, so the false-positive rate holds through a burst.
//
// It starts no goroutine: the first call after a window ends drops the older
// generation. Keys, concurrency and the zero value are as for [BloomFilter].
type RotatingFilter struct {
	growing
}

// NewRotatingFilter returns an empty filter that is sized for
// insertionsPerWindow distinct keys in each window, and grows if it gets more.
// Its limits are those of [NewScalableFilter].
func NewRotatingFilter(insertionsPerWindow int, errorRate float64, window time.Duration, options ...Option) (*RotatingFilter, error) {
	o, err := applyOptions(options, "NewRotatingFilter", clockOption|maxBytesOption)
	if err != nil {
		return nil, err
	}
	if err := checkWindow(window); err != nil {
		return nil, err
	}
	o.window = window
	f := new(RotatingFilter)
	if err := f.init(insertionsPerWindow, errorRate, o, rotatingFormat); err != nil {
		return nil, err
	}
	return f, nil
}

// Put adds key, or renews it for another window, and reports whether it was
// certainly not held. A key that keeps coming is never forgotten.
func (f *RotatingFilter) Put(key any) bool {
	added, _ := f.putKey(key, putOrRenew, panics)
	return added
}

// PutIfAbsent is Put, but does not renew a key that may be held. A key that
// keeps coming is then new again one to two windows after it last was. Of
// several racing calls for one new key, exactly one returns true.
func (f *RotatingFilter) PutIfAbsent(key any) bool {
	added, _ := f.putKey(key, putIfAbsent, panics)
	return added
}

// MightContain reports whether key may have been put lately. False is certain
// for the last window. It does not renew the key.
func (f *RotatingFilter) MightContain(key any) bool {
	found, _ := f.mightContain(key, panics)
	return found
}

// WriteTo is as [ScalableFilter.WriteTo].
func (f *RotatingFilter) WriteTo(w io.Writer) (int64, error) {
	e := encoder{w: w}
	f.save(&e, rotatingFormat)
	return e.end()
}

// AppendBinary appends the saved form to b.
func (f *RotatingFilter) AppendBinary(b []byte) ([]byte, error) {
	e := encoder{buffer: b}
	f.save(&e, rotatingFormat)
	return e.appended(b)
}

// MarshalBinary returns the saved form.
func (f *RotatingFilter) MarshalBinary() ([]byte, error) { return f.AppendBinary(nil) }

// MarshalText returns the saved form in standard, padded base64.
func (f *RotatingFilter) MarshalText() ([]byte, error) { return appendText(nil, f) }

// UnmarshalBinary replaces the filter's keys with those of a saved one of any
// size. The time since it was saved counts towards expiry. After an error the
// filter is as it was.
//
// A constructed filter keeps its own size, rate, window and clock, and its
// [WithMaxBytes] if it has one. A zero value takes the saved ones. No restored
// key is forgotten sooner than the saved window promised.
func (f *RotatingFilter) UnmarshalBinary(data []byte) error { return f.restore(data, rotatingFormat) }

// UnmarshalText is [RotatingFilter.UnmarshalBinary] for base64.
func (f *RotatingFilter) UnmarshalText(text []byte) error { return unmarshalText(text, f) }

// growing is the engine of a RotatingFilter, and of a ScalableFilter, which is
// one that never expires.
type growing struct {
	// What the constructor was given, which a restore does not undo. Both are
	// zero in a zero value.
	own     options
	ownPlan growth

	guard[state]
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

// An operation is what a call does with its key.
type operation uint8

const (
	lookUp      operation = iota
	putOrRenew            // a held key is stored again, so that it expires later
	putIfAbsent           // a held key is left as it is
)

// A state is what a growing filter holds. Once it is stored, only what is inside
// the newest layer changes. Anything else takes a new state.
type state struct {
	schedule
	growth  growth
	current layers // takes the new keys
	older   []retired
}

// A retired generation takes no more keys.
type retired struct {
	layers
	rotations int64 // how many more it takes to drop it
}

func (g *growing) init(keys int, rate float64, o options, f format) error {
	plan, err := newGrowth(keys, rate, o.maxBytes, f.generations())
	if err != nil {
		return err
	}
	s := &state{growth: plan, current: plan.first()}
	if o.window != 0 {
		s.schedule = schedule{window: o.window, start: o.clock.now()}
	}
	g.own = o
	g.ownPlan = plan
	g.contents.Store(s)
	return nil
}

// keys returns what hashes the filter's keys. It is nil for the zero value.
func (g *growing) keys() *keyHasher {
	if g.state() == nil {
		return nil
	}
	return plainKeys
}

// PutChecked is Put with an error in place of a panic. While a generation is past
// the byte cap it also returns [ErrOverCapacity], beside a valid result.
func (g *growing) PutChecked(key any) (bool, error) {
	return g.putKey(key, putOrRenew, returnsError)
}

func (g *growing) putKey(key any, op operation, mistake onMistake) (bool, error) {
	d, err := g.keys().digest(key)
	if err != nil {
		return false, mistake.report(err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.advance()
	if s.current.has(d) {
		return false, s.overCapacity()
	}
	inOlder := s.olderHas(d)
	return !inOlder, g.store(s, d, op, inOlder).overCapacity()
}

// MightContainChecked is MightContain with an error in place of a panic.
func (g *growing) MightContainChecked(key any) (bool, error) {
	return g.mightContain(key, returnsError)
}

func (g *growing) mightContain(key any, mistake onMistake) (bool, error) {
	d, err := g.keys().digest(key)
	if err != nil {
		return false, mistake.report(err)
	}
	return g.forLookups().has(d), nil
}

// PutBatch is as [BloomFilter.PutBatch]. Past the byte cap it stores every key,
// and returns [ErrOverCapacity] beside a valid count.
func (g *growing) PutBatch(keys any) (added int, err error) {
	b, err := g.keys().batch(keys)
	if err != nil {
		return 0, err
	}
	return g.putBatch(&b, nil, putOrRenew)
}

// PutIfAbsentBatch is as [BloomFilter.PutIfAbsentBatch]. It does not renew a key
// that may be held. Past the byte cap it stores every key, and returns
// [ErrOverCapacity] beside valid results.
func (g *growing) PutIfAbsentBatch(keys any, added []bool) error {
	b, err := g.keys().batchWithResults(keys, added)
	if err != nil {
		return err
	}
	_, err = g.putBatch(&b, added, putIfAbsent)
	return err
}

// putBatch counts the keys that were new, and marks them in added unless that is
// nil. Its only error is ErrOverCapacity.
func (g *growing) putBatch(b *batch, added []bool, op operation) (count int, overCapacity error) {
	var room [putsPerLock]Digest
	var unwanted [putsPerLock]bool
	for from := 0; from < b.count; from += putsPerLock {
		results := unwanted[:]
		if added != nil {
			results = added[from:]
		}
		n, err := g.putAll(b.hash(room[:], from), results, op)
		count += n
		if err != nil {
			overCapacity = err
		}
	}
	return count, overCapacity
}

// MightContainBatch is as [BloomFilter.MightContainBatch].
func (g *growing) MightContainBatch(keys any, results []bool) error {
	b, err := g.keys().batchWithResults(keys, results)
	if err != nil {
		return err
	}
	var room [putsPerLock]Digest
	for from := 0; from < b.count; from += len(room) {
		digests := b.hash(room[:], from)
		var found [putsPerLock]bool
		s := g.forLookups()
		s.current.markHeld(digests, found[:])
		s.markHeldInOlder(digests, found[:])
		copy(results[from:], found[:len(digests)])
	}
	return nil
}

// store puts a key that the current generation lacks, and returns the state that
// follows s. The caller holds the lock.
//
// An older generation may be dropped in less than a window, so to be renewed a key
// must go into the current one.
func (g *growing) store(s *state, d Digest, op operation, inOlder bool) *state {
	if inOlder && op == putIfAbsent {
		return s
	}
	if newest := s.current.newest(); newest.held == newest.capacity {
		grown := *s
		grown.current = s.growth.grow(s.current)
		s = &grown
		g.contents.Store(s)
	}
	s.current.newest().add(d, g.isShared())
	return s
}

// Stats describes all layers together. It is all zeros for the zero value.
func (g *growing) Stats() (stats Stats) {
	if g.state() == nil {
		return stats
	}
	layers, generation := g.summaries()
	for _, layer := range layers {
		stats.add(layer)
	}
	stats.Generation = generation
	return stats
}

func (g *growing) summaries() (all []summary, generation int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.advance()
	for _, l := range s.generations() {
		for _, layer := range l {
			all = append(all, layer.summary())
		}
	}
	return all, s.generation
}

func (g *growing) putAll(digests []Digest, added []bool, op operation) (count int, overCapacity error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.advance()
	// Only the newest layer and any later ones can change, so the rest are asked in bulk.
	firstOpen := len(s.current) - 1
	var inClosed, inOlder [putsPerLock]bool
	s.current[:firstOpen].markHeld(digests, inClosed[:])
	s.markHeldInOlder(digests, inOlder[:])
	s.current.newest().prefetch(digests)
	for i, d := range digests {
		added[i] = false
		if inClosed[i] || s.current[firstOpen:].has(d) {
			continue
		}
		s = g.store(s, d, op, inOlder[i])
		if !inOlder[i] {
			added[i] = true
			count++
		}
	}
	return count, s.overCapacity()
}

// forLookups returns the present state, to be read without the lock.
func (g *growing) forLookups() *state {
	g.share(&g.mu)
	s := g.state()
	if s.window != 0 && s.due(g.own.clock) {
		g.mu.Lock()
		defer g.mu.Unlock()
		return g.advance()
	}
	return s
}

func (s *state) has(d Digest) bool { return s.current.has(d) || s.olderHas(d) }

// advance returns the present state. The caller holds the lock.
func (g *growing) advance() *state {
	s := g.state()
	if s.window != 0 && s.due(g.own.clock) {
		s = s.at(g.own.clock.now())
		g.contents.Store(s)
	}
	return s
}

func (s *state) olderHas(d Digest) bool {
	for i := range s.older {
		if s.older[i].has(d) {
			return true
		}
	}
	return false
}

func (s *state) markHeldInOlder(digests []Digest, found []bool) {
	for i := range s.older {
		s.older[i].markHeld(digests, found)
	}
}

// overCapacity gives its error for every key, new or not, because an overfilled
// layer can make a new key pass for a repeat.
func (s *state) overCapacity() error {
	if s.current.newest().overfull() {
		return ErrOverCapacity
	}
	for i := range s.older {
		if s.older[i].newest().overfull() {
			return ErrOverCapacity
		}
	}
	return nil
}

// generations lists them oldest first.
func (s *state) generations() (all []layers) {
	for _, r := range s.older {
		all = append(all, r.layers)
	}
	return append(all, s.current)
}
