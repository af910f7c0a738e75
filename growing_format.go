package bloomfilter

import (
	"math"
	"sync"
	"time"
)

// The saved forms of ScalableFilter and RotatingFilter. docs/formats.md has the layout.
const (
	stackOverhead = 1 + 8 + 8     // layer count, capacity, held
	maxLayers     = math.MaxUint8 // the layer count is one byte
)

// AppendBinary appends the filter's versioned, checksummed saved form to b.
func (f *ScalableFilter) AppendBinary(b []byte) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.stack.layers) == 0 {
		return b, ErrUninitialized
	}
	return appendSaved(b, scalableFormat, f.growth, nil, f.stack)
}

// MarshalBinary is [ScalableFilter.AppendBinary] to a new slice.
func (f *ScalableFilter) MarshalBinary() ([]byte, error) { return f.AppendBinary(nil) }

// UnmarshalBinary replaces the filter, its rate and byte cap included, with a
// saved one of any size. After an error the filter is as it was.
func (f *ScalableFilter) UnmarshalBinary(data []byte) error {
	c, g := openSaved(data, scalableFormat)
	s := readStack(c, g, 1)
	if err := c.end(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.growth, f.stack = g, s
	f.republish()
	return nil
}

// MarshalText returns the saved form in standard, padded base64.
func (f *ScalableFilter) MarshalText() ([]byte, error) { return appendText(nil, f) }

// UnmarshalText is [ScalableFilter.UnmarshalBinary] for base64.
func (f *ScalableFilter) UnmarshalText(text []byte) error { return unmarshalText(text, f) }

// AppendBinary appends the filter's versioned, checksummed saved form to b.
func (f *RotatingFilter) AppendBinary(b []byte) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := &f.state
	if r.window == 0 {
		return b, ErrUninitialized
	}
	// Only wall time can be saved. If the wall clock has been set since the
	// generation began, move its start along, so that its age stays right.
	now := r.clock.now()
	start := r.start.Add((now.Round(0).Sub(r.start) - now.Sub(r.start)).Truncate(time.Millisecond))
	fields := []int64{int64(r.window), start.Unix(), int64(start.Nanosecond()), r.generation}
	return appendSaved(b, rotatingFormat, r.growth, fields, r.current, r.previous)
}

// MarshalBinary is [RotatingFilter.AppendBinary] to a new slice.
func (f *RotatingFilter) MarshalBinary() ([]byte, error) { return f.AppendBinary(nil) }

// UnmarshalBinary replaces the filter, its rate, window and byte cap included,
// with a saved one of any size. The time since it was saved counts towards
// expiry. The receiver keeps its clock, which for a zero value is the system's.
// After an error the filter is as it was.
func (f *RotatingFilter) UnmarshalBinary(data []byte) error {
	c, g := openSaved(data, rotatingFormat)
	window, seconds, nanoseconds, generation := readCount(c), int64(c.number(8)), readCount(c), readCount(c)
	if window == 0 || nanoseconds >= 1e9 {
		c.invalid("the window or its start is out of range")
	}
	r := rotation{window: time.Duration(window), start: time.Unix(seconds, nanoseconds), generation: generation, growth: g}
	r.current = readStack(c, g, 1)
	r.previous = readStack(c, g, 0)
	if err := c.end(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	r.clock = f.state.clock
	// Take the start from now, to go by the monotonic clock from here on.
	now := r.clock.now()
	if start := now.Add(r.start.Sub(now)); start.Equal(r.start) {
		r.start = start
	}
	f.state = r
	f.republish()
	return nil
}

// MarshalText returns the saved form in standard, padded base64.
func (f *RotatingFilter) MarshalText() ([]byte, error) { return appendText(nil, f) }

// UnmarshalText is [RotatingFilter.UnmarshalBinary] for base64.
func (f *RotatingFilter) UnmarshalText(text []byte) error { return unmarshalText(text, f) }

func appendSaved(b []byte, f format, g growth, fields []int64, stacks ...stack) ([]byte, error) {
	fields = append([]int64{g.keys, int64(math.Float64bits(g.rate)), g.maxBytes}, fields...)
	size := int64(8 * len(fields))
	for _, s := range stacks {
		size += stackOverhead
		for _, a := range s.layers {
			size += a.header().size()
		}
	}
	e := appendTo(b).openEnvelope(f, size)
	e.numbers(fields...)
	for _, s := range stacks {
		e.room(1)[0] = byte(len(s.layers))
		e.numbers(s.capacity, s.held)
		for _, a := range s.layers {
			e.snapshot(a, new(sync.Mutex))
		}
	}
	e.seal()
	return e.appended(b)
}

func openSaved(data []byte, f format) (*cursor, growth) {
	c, _ := readEnvelope(data, f)
	g := growth{readCount(c), math.Float64frombits(c.number(8)), readCount(c)}
	if g.keys == 0 || checkPlan(0, g.rate) != nil {
		c.invalid("a plan for %d keys at error rate %v is out of range", g.keys, g.rate)
	}
	return c, g
}

func readCount(c *cursor) int64 {
	n := int64(c.number(8))
	if n < 0 {
		c.invalid("the count before offset %d is negative", c.offset)
	}
	return n
}

func readStack(c *cursor, g growth, leastLayers int) (s stack) {
	count := int(c.number(1))
	s.capacity, s.held = readCount(c), readCount(c)
	if count < leastLayers || count == 0 && s.capacity|s.held != 0 {
		c.invalid("the filter has no layers")
	}
	for len(s.layers) < count && c.err == nil {
		h, err := parseHeader(c.take(headerSize), unlimited)
		c.fail(err)
		if payload := c.take(8 * uint64(h.words)); c.err == nil {
			s.layers = append(s.layers, h.decode(payload))
		}
	}
	if c.err != nil || count == 0 {
		return s
	}
	// The plan decides what later Puts allocate. Tie it to the layers that
	// came with it, so that a few bytes cannot ask for gigabytes.
	var whole Stats
	s.layers.addTo(&whole)
	backs := func(layer int, keys int64) bool { return g.words(layer, keys) <= 2*int64(len(s.layers[layer].words)) }
	if s.capacity == 0 || !backs(0, g.keys) || !backs(count-1, s.capacity) || whole.Bytes > g.maxBytes {
		c.invalid("the layers do not fit the saved capacity, error rate and byte cap")
	}
	return s
}
