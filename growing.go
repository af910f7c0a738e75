package bloomfilter

// growing is the engine of a RotatingFilter, and of a ScalableFilter, which is
// one that never expires.
type growing struct {
	// What the constructor was given, which a restore does not undo. Both are
	// zero in a zero value.
	own     options
	ownPlan growth

	guard[state]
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

// PutChecked is Put with an error in place of a panic. While a generation is
// overfilled it also returns [ErrOverCapacity], beside a valid result.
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
		n, err := g.putAll(b.hash(room[:], from), resultsFrom(added, from, unwanted[:]), op)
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

// advance returns the present state. The caller holds the lock.
func (g *growing) advance() *state {
	s := g.state()
	if s.window != 0 && s.due(g.own.clock) {
		s = s.at(g.own.clock.now())
		g.contents.Store(s)
	}
	return s
}
