package bloomfilter

import (
	"io"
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
	o, err := applyOptions(options, "NewScalableFilter", clockOption|maxBytesOption)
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
func (f *ScalableFilter) Put(key interface{}) bool {
	added, _ := f.visit(key, adding, panics)
	return added
}

// MightContain reports whether key may have been put. False is certain; true
// is not.
func (f *ScalableFilter) MightContain(key interface{}) bool {
	found, _ := f.visit(key, looking, panics)
	return found
}

// WriteTo writes the filter's versioned, checksummed saved form, which holds
// every key put before the call. Like [BloomFilter.WriteTo], it copies nothing
// and makes no Put wait for w.
func (f *ScalableFilter) WriteTo(w io.Writer) (int64, error) {
	e := f.save(streamTo(w), scalableFormat)
	return e.end()
}

// AppendBinary appends the saved form to b.
func (f *ScalableFilter) AppendBinary(b []byte) ([]byte, error) {
	e := f.save(appendTo(b), scalableFormat)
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
	if err == nil {
		o.window, err = window, checkWindow(window)
	}
	if err != nil {
		return nil, err
	}
	f := new(RotatingFilter)
	if err := f.init(insertionsPerWindow, errorRate, o, rotatingFormat); err != nil {
		return nil, err
	}
	return f, nil
}

// Put adds key, or renews it for another window, and reports whether it was
// certainly not held. A key that keeps coming is never forgotten.
func (f *RotatingFilter) Put(key interface{}) bool {
	added, _ := f.visit(key, adding, panics)
	return added
}

// PutIfAbsent is Put, but does not renew a key that may be held. A key that
// keeps coming is then new again one to two windows after it last was. Of
// several racing calls for one new key, exactly one returns true.
func (f *RotatingFilter) PutIfAbsent(key interface{}) bool {
	added, _ := f.visit(key, addingIfAbsent, panics)
	return added
}

// MightContain reports whether key may have been put lately. False is certain
// for the last window. It does not renew the key.
func (f *RotatingFilter) MightContain(key interface{}) bool {
	found, _ := f.visit(key, looking, panics)
	return found
}

// WriteTo is as [ScalableFilter.WriteTo].
func (f *RotatingFilter) WriteTo(w io.Writer) (int64, error) {
	e := f.save(streamTo(w), rotatingFormat)
	return e.end()
}

// AppendBinary appends the saved form to b.
func (f *RotatingFilter) AppendBinary(b []byte) ([]byte, error) {
	e := f.save(appendTo(b), rotatingFormat)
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
	guard

	// What the constructor was given, which a restore does not undo. Both are
	// zero in a zero value.
	own     options
	ownPlan growth
}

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
	rotations int64 // until it is dropped
}

func (g *growing) init(keys int, rate float64, o options, f format) error {
	plan, err := newGrowth(keys, rate, o.maxBytes, f.generations())
	if err != nil {
		return err
	}
	s := &state{growth: plan, current: plan.first()}
	if s.window = o.window; s.window != 0 {
		s.start = o.clock.now()
	}
	g.own = o
	g.ownPlan = plan
	g.contents.Store(s)
	return nil
}

// state returns nil for the zero value.
func (g *growing) state() *state {
	s, _ := g.contents.Load().(*state)
	return s
}

// PutChecked is Put with an error in place of a panic. While a generation is past
// the byte cap it also returns [ErrOverCapacity], beside a valid result.
func (g *growing) PutChecked(key interface{}) (bool, error) {
	return g.visit(key, adding, returnsError)
}

// MightContainChecked is MightContain with an error in place of a panic.
func (g *growing) MightContainChecked(key interface{}) (bool, error) {
	return g.visit(key, looking, returnsError)
}

// PutBatch is as [BloomFilter.PutBatch]. Past the byte cap it stores every key,
// and returns [ErrOverCapacity] beside a valid count.
func (g *growing) PutBatch(keys interface{}) (added int, err error) {
	if g.state() == nil {
		return 0, ErrUninitialized
	}
	b, err := newBatch(keys, nil)
	if err != nil {
		return 0, err
	}
	var room [putsPerLock]Digest
	for from := 0; from < b.count; from += len(room) {
		n, overCapacity := g.putAll(b.hash(room[:], from))
		if added += n; overCapacity != nil {
			err = overCapacity
		}
	}
	return added, err
}

// MightContainBatch is as [BloomFilter.MightContainBatch].
func (g *growing) MightContainBatch(keys interface{}, results []bool) error {
	if g.state() == nil {
		return ErrUninitialized
	}
	b, err := newLookupBatch(keys, nil, results)
	if err != nil {
		return err
	}
	var room [putsPerLock]Digest
	for from := 0; from < b.count; from += len(room) {
		digests, s := b.hash(room[:], from), g.forLookups()
		s.fetch(digests)
		for i, d := range digests {
			results[from+i] = s.current.has(d) || s.olderHas(d)
		}
	}
	return nil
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

func (g *growing) visit(key interface{}, to intent, mistake onMistake) (bool, error) {
	if g.state() == nil {
		return mistake.fail(ErrUninitialized)
	}
	var d Digest
	if data, ok := byteKey(key); ok {
		d = murmur3(data)
	} else if d, ok = hashKey(key, nil); !ok {
		return mistake.fail(unsupported(key, nil))
	}
	if to == looking {
		s := g.forLookups()
		return s.current.has(d) || s.olderHas(d), nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	s, added := g.put(g.advance(), d, to)
	return added, s.overCapacity()
}

func (g *growing) putAll(digests []Digest) (count int, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s, added := g.advance(), false
	s.fetch(digests)
	for _, d := range digests {
		if s, added = g.put(s, d, adding); added {
			count++
		}
	}
	return count, s.overCapacity()
}

// put returns the state that follows s, and whether the key was certainly not
// held. The caller holds the lock.
func (g *growing) put(s *state, d Digest, to intent) (_ *state, added bool) {
	if s.current.has(d) {
		return s, false
	}
	// Renewing goes by the current generation alone, because an older one may
	// be dropped in less than a window.
	if added = !s.olderHas(d); !added && to == addingIfAbsent {
		return s, false
	}
	if newest := s.current.newest(); newest.held == newest.capacity {
		next := *s
		next.current = s.growth.grow(s.current)
		s = &next
		g.contents.Store(s)
	}
	s.current.newest().add(d, g.isShared())
	return s, added
}

// forLookups returns the present state, to be read without the lock.
func (g *growing) forLookups() *state {
	g.share()
	s := g.state()
	if s.window != 0 && s.due(g.own.clock) {
		g.mu.Lock()
		defer g.mu.Unlock()
		return g.advance()
	}
	return s
}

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

func (s *state) fetch(digests []Digest) {
	s.current.fetch(digests)
	for i := range s.older {
		s.older[i].fetch(digests)
	}
}

// overCapacity holds for every key, since by then a new one can pass for a repeat.
func (s *state) overCapacity() error {
	over := s.current.newest().overfull()
	for i := range s.older {
		over = over || s.older[i].newest().overfull()
	}
	if over {
		return ErrOverCapacity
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
