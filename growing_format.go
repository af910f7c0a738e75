package bloomfilter

import (
	"math"
	"time"
)

// The saved forms of ScalableFilter and RotatingFilter. docs/formats.md has the layouts.

// generations returns how many share the rate and the byte cap.
func (f format) generations() int64 {
	if f == rotatingFormat {
		return 2
	}
	return 1
}

func (g *growing) save(e *encoder, f format) {
	s := g.state()
	if s == nil {
		e.err = ErrUninitialized
		return
	}
	fields := []int64{s.growth.keys, int64(math.Float64bits(s.growth.rate)), s.growth.maxBytes}
	if f == rotatingFormat {
		start := s.wallStart(g.own.clock.now())
		fields = append(fields, int64(s.window), start.Unix(), int64(start.Nanosecond()), s.generation, int64(len(s.older)))
		for _, r := range s.older {
			fields = append(fields, r.rotations)
		}
	}
	const numbersPerGeneration = 3
	size := int64(8 * len(fields))
	for _, l := range s.generations() {
		size += 8*numbersPerGeneration + int64(headerSize*len(l)) + l.bytes()
	}
	e.openEnvelope(f, size)
	e.numbers(fields...)
	for _, l := range s.generations() {
		g.saveGeneration(e, l)
	}
	e.seal()
}

func (g *growing) saveGeneration(e *encoder, l layers) {
	e.numbers(int64(len(l)))
	for _, layer := range l {
		e.snapshot(&layer.bitArray, &g.mu)
	}
	newest := l.newest()
	// The count comes last, so that it includes every key in those words.
	g.mu.Lock()
	held := newest.held
	g.mu.Unlock()
	if newest.rateLost {
		held = newest.capacity + 1
	}
	e.numbers(newest.capacity, held)
}

func (g *growing) restore(data []byte, f format) error {
	s, err := readState(data, f)
	if err != nil {
		return err
	}
	maxBytes := s.growth.maxBytes
	if g.own.maxBytes != 0 {
		maxBytes = shareOf(g.own.maxBytes, f.generations())
	}
	s.growth = s.growth.within(maxBytes) // and nothing is dropped to meet it
	loosest := s.growth
	loosest.rate = max(loosest.rate, g.ownPlan.rate) // a filter that asks for less may hold its rate again
	for _, l := range s.generations() {
		loosest.reopen(l)
	}
	if f == rotatingFormat {
		s.restart(g.own.clock.now())
	}
	if g.own.window != 0 {
		s.setWindow(g.own.window)
	}
	if g.ownPlan.keys != 0 {
		s.setPlan(g.ownPlan.within(maxBytes))
	}
	g.replace(s)
	return nil
}

// reopen lets a restored generation that was saved as overfull take keys as far as
// the plan's cap now allows. It stays overfull unless it can hold its rate again.
func (g growth) reopen(l layers) {
	newest := l.newest()
	if !newest.pastCap() {
		return
	}
	newest.held = min(newest.capacity, newest.summary().count())
	_, _, canGrow := g.next(l.size())
	newest.rateLost = !canGrow || !g.canStillHold(len(l), l.rate())
}

// setPlan makes a restored state's new keys follow another plan, and drops none
// of its old ones.
func (s *state) setPlan(plan growth) {
	if plan == s.growth {
		return
	}
	if s.window != 0 || s.current.empty() {
		s.growth = plan
		s.startGeneration()
		return
	}
	tighter := plan.rate < s.growth.rate
	newest := s.current.newest()
	if !tighter && plan.keys <= newest.capacity {
		s.growth = plan
		return
	}
	// The newest layer is too loose or too small for the plan, so it takes no more keys.
	keys := max(plan.keys, s.current.leastKeys())
	h, capacity := plan.size(s.current.size(), keys)
	switch {
	case capacity > 0 && len(s.current) < maxLayers:
		s.current = s.current.with(h, capacity)
		s.growth = plan
		s.growth.keys = min(plan.keys, capacity) // the cap may leave no more
	case tighter: // and the cap leaves no room to hold that rate
		newest.held = newest.capacity + 1
	}
}

// startGeneration starts a new generation, and keeps the current one if it has any keys.
func (s *state) startGeneration() {
	if s.current.empty() {
		s.current = s.growth.first()
	} else {
		s.retire()
	}
}

func readState(data []byte, f format) (*state, error) {
	c, version := readEnvelope(data, f)
	s := &state{growth: readGrowth(c)}
	if f == rotatingFormat {
		s.schedule = readSchedule(c)
	}
	if version == 1 {
		s.readVersion1(c)
	} else {
		s.readVersion2(c)
	}
	if len(s.current) == 0 {
		c.invalid("the filter has no layers")
	}
	if err := c.end(); err != nil {
		return nil, err
	}
	if !s.growth.fits(s.current) {
		return nil, errorf(ErrInvalidSnapshot, "the layers do not fit the saved capacity and error rate")
	}
	return s, nil
}

func readGrowth(c *cursor) growth {
	var g growth
	g.keys = c.count()
	g.rate = math.Float64frombits(c.number(8))
	g.maxBytes = c.count()
	rateInRange := g.rate >= leastRate/2 && g.rate < 1
	if g.keys == 0 || !rateInRange {
		c.invalid("a plan for %d keys at error rate %v is out of range", g.keys, g.rate)
	}
	return g
}

func readSchedule(c *cursor) schedule {
	window := c.count()
	seconds := int64(c.number(8))
	nanoseconds := c.count()
	generation := c.count()
	if window == 0 || nanoseconds >= 1e9 {
		c.invalid("the window or its start is out of range")
	}
	return schedule{window: time.Duration(window), start: time.Unix(seconds, nanoseconds), generation: generation}
}

// fits reports whether saved layers are about as large as the plan and their own
// capacity say. Those numbers decide what later puts allocate, so without this
// check a few bytes could ask for gigabytes.
func (g growth) fits(l layers) bool {
	largeEnough := func(i int, keys int64) bool {
		return keys > 0 && g.design(i).words(keys) <= 2*int64(len(l[i].words))+maxHashes
	}
	if !largeEnough(len(l)-1, l.newest().capacity) {
		return false
	}
	// The plan is the first layer's, or a later one's if a restore changed it.
	for i := range l {
		if largeEnough(i, g.keys) {
			return true
		}
	}
	return false
}

func (s *state) readVersion1(c *cursor) {
	s.current = readGeneration1(c)
	if s.window == 0 {
		return
	}
	if previous := readGeneration1(c); previous != nil {
		s.older = []retired{{previous, 1}}
	}
}

func readGeneration1(c *cursor) layers {
	count := int64(c.number(1))
	capacity := c.count()
	held := c.count()
	l := readLayers(c, count)
	l.setCounts(capacity, held)
	return l
}

func (s *state) readVersion2(c *cursor) {
	if s.window != 0 {
		count := c.count()
		for i := int64(0); i < count && c.err == nil; i++ {
			s.older = append(s.older, retired{rotations: c.count()})
		}
	}
	for i := 0; i < len(s.older) && c.err == nil; i++ {
		s.older[i].layers = readGeneration2(c)
		if s.older[i].layers == nil || s.older[i].rotations == 0 {
			c.invalid("an older generation has no layers, or no time left")
		}
	}
	s.current = readGeneration2(c)
}

func readGeneration2(c *cursor) layers {
	count := c.count()
	l := readLayers(c, count)
	capacity := c.count()
	held := c.count()
	l.setCounts(capacity, held)
	return l
}

// readLayers returns nil after an error.
func readLayers(c *cursor, count int64) layers {
	if count > maxLayers {
		c.invalid("a generation has %d layers, and may have %d", count, maxLayers)
	}
	var l layers
	for int64(len(l)) < count {
		h := readLayerHeader(c)
		payload := c.take(8 * uint64(h.words))
		if c.err != nil {
			return nil
		}
		next := newLayer(h, 0)
		next.setBits = decodeWords(next.words, payload)
		l = append(l, next)
	}
	return l
}

func readLayerHeader(c *cursor) header {
	start := c.take(headerSize)
	if c.err != nil {
		return header{}
	}
	h, ok := peekLayerHeader(start)
	if !ok {
		c.invalid("the layer before offset %d is of no known kind", c.offset)
	}
	c.fail(h.check(unlimited))
	return h
}

func (l layers) setCounts(capacity, held int64) {
	if len(l) > 0 {
		l.newest().capacity = capacity
		l.newest().held = held
	}
}
