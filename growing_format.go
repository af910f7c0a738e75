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

func (g *growing) save(to saver, f format) encoder {
	s := g.state()
	if s == nil {
		return encoder{err: ErrUninitialized}
	}
	fields := []int64{s.growth.keys, int64(math.Float64bits(s.growth.rate)), s.growth.maxBytes}
	if f == rotatingFormat {
		start := s.wallStart(g.own.clock.now())
		fields = append(fields, int64(s.window), start.Unix(), int64(start.Nanosecond()), s.generation, int64(len(s.older)))
		for _, r := range s.older {
			fields = append(fields, r.rotations)
		}
	}
	size := int64(8 * len(fields))
	for _, l := range s.generations() {
		size += 3*8 + int64(headerSize*len(l)) + l.bytes()
	}
	e := to.openEnvelope(f, size)
	e.numbers(fields...)
	for _, l := range s.generations() {
		e.numbers(int64(len(l)))
		for _, layer := range l {
			e.snapshot(&layer.bitArray, &g.mu)
		}
		// The count comes last, so that it includes every key in those words.
		g.mu.Lock()
		held := l.newest().held
		g.mu.Unlock()
		e.numbers(l.newest().capacity, held)
	}
	e.seal()
	return e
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
	s.setCap(maxBytes)
	if f == rotatingFormat {
		s.restart(g.own.clock.now())
		if g.own.window != 0 {
			s.setWindow(g.own.window)
		}
	}
	g.replace(s)
	return nil
}

// setCap changes a restored state's byte cap, and drops nothing to meet it.
func (s *state) setCap(maxBytes int64) {
	raised := maxBytes > s.growth.maxBytes
	s.growth.maxBytes = maxBytes
	if _, fit := s.growth.size(nil, s.growth.keys); fit < s.growth.keys {
		s.growth.keys = fit
	}
	for _, l := range s.generations() {
		if newest := l.newest(); raised && newest.overfull() {
			if _, _, canGrow := s.growth.next(l); canGrow {
				newest.held = newest.capacity
			}
		}
	}
}

func readState(data []byte, f format) (*state, error) {
	c, version := readEnvelope(data, f)
	s := &state{growth: growth{c.count(), math.Float64frombits(c.number(8)), c.count()}}
	if g := s.growth; g.keys == 0 || !(g.rate >= leastRate/2 && g.rate < 1) {
		c.invalid("a plan for %d keys at error rate %v is out of range", g.keys, g.rate)
	}
	if f == rotatingFormat {
		window, seconds, nanoseconds := c.count(), int64(c.number(8)), c.count()
		if window == 0 || nanoseconds >= 1e9 {
			c.invalid("the window or its start is out of range")
		}
		s.schedule = schedule{window: time.Duration(window), start: time.Unix(seconds, nanoseconds), generation: c.count()}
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
	// The plan decides what later Puts allocate. Tie it to the layers that
	// came with it, so that a few bytes cannot ask for gigabytes.
	backs := func(layer int, keys int64) bool {
		return keys > 0 && s.growth.design(layer).words(keys) <= 2*int64(len(s.current[layer].words))+maxHashes
	}
	if !backs(0, s.growth.keys) || !backs(len(s.current)-1, s.current.newest().capacity) {
		return nil, errorf(ErrInvalidSnapshot, "the layers do not fit the saved capacity and error rate")
	}
	return s, nil
}

func (s *state) readVersion1(c *cursor) {
	read := func() layers {
		count, capacity, held := int64(c.number(1)), c.count(), c.count()
		return readLayers(c, count).holding(capacity, held)
	}
	if s.current = read(); s.window != 0 {
		if previous := read(); previous != nil {
			s.older = []retired{{previous, 1}}
		}
	}
}

func (s *state) readVersion2(c *cursor) {
	read := func() layers { return readLayers(c, c.count()).holding(c.count(), c.count()) }
	if s.window != 0 {
		for left := c.count(); left > 0 && c.err == nil; left-- {
			s.older = append(s.older, retired{rotations: c.count()})
		}
	}
	for i := 0; i < len(s.older) && c.err == nil; i++ {
		if s.older[i].layers = read(); s.older[i].layers == nil || s.older[i].rotations == 0 {
			c.invalid("an older generation has no layers, or no time left")
		}
	}
	s.current = read()
}

func readLayers(c *cursor, count int64) (l layers) {
	if count > maxLayers {
		c.invalid("a generation has %d layers, and may have %d", count, maxLayers)
	}
	for int64(len(l)) < count {
		start := c.take(headerSize)
		if c.err != nil {
			return nil
		}
		h, _ := peekHeader(start)
		if start[0] == blocked.ordinal() && h.hashes%blockWords == 0 && h.words%blockWords == 0 {
			h.scheme = blocked
		} else if start[0] != mitz64.ordinal() {
			c.invalid("the layer before offset %d is of no known kind", c.offset)
		}
		c.fail(h.check(unlimited))
		if payload := c.take(8 * uint64(h.words)); c.err == nil {
			l = append(l, &layer{bitArray: *snapshot{header: h, payload: payload}.bits()})
		}
	}
	return l
}

func (l layers) holding(capacity, held int64) layers {
	if l != nil {
		l.newest().capacity, l.newest().held = capacity, held
	}
	return l
}
