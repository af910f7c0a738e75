package bloomfilter

import (
	"math"
	"math/bits"
	"time"
)

// A clock is the caller's, or nil for the system's.
type clock func() time.Time

func (c clock) now() time.Time {
	if c == nil {
		return time.Now()
	}
	return c()
}

func (c clock) since(t time.Time) time.Duration {
	if c == nil {
		return time.Since(t) // half the cost of time.Now
	}
	return c().Sub(t)
}

// A schedule says when generations end.
type schedule struct {
	window     time.Duration // 0 if they never do
	start      time.Time     // of the current generation
	generation int64

	// When the clock steps back past start, either reading may be the wrong one.
	// Rotation goes on from the new one. But if the clock is back at resume
	// within doubt rotations, the time in between does not count again.
	resume time.Time
	doubt  int64
}

// due reports whether the state must be brought up to date.
func (s *schedule) due(c clock) bool {
	age := c.since(s.start)
	return age < 0 || age >= s.window || s.doubt > 0 && age >= s.resume.Sub(s.start)
}

// at returns the state as of now.
func (s state) at(now time.Time) *state {
	switch {
	case now.Before(s.start):
		if s.doubt <= 0 {
			s.resume = s.start
		}
		s.start, s.doubt = now, 2
		for _, r := range s.older {
			s.doubt = addCounts(s.doubt, r.rotations-1)
		}
	case s.doubt > 0 && !now.Before(s.resume):
		s.start, s.doubt = s.resume, 0
	}
	age := now.Sub(s.start)
	windows := int64(age / s.window)
	if windows == 0 {
		return &s
	}
	s.retire()
	all := s.older
	s.older = nil
	for _, r := range all {
		if r.rotations > windows {
			s.older = append(s.older, retired{r.layers, r.rotations - windows})
		}
	}
	s.start, s.generation = now.Add(-(age % s.window)), addCounts(s.generation, windows)
	if s.doubt > 0 {
		s.doubt -= windows
	}
	return &s
}

// retire starts a new generation, and keeps the current one until the second
// rotation from now.
func (s *state) retire() {
	s.older = append(s.older[:len(s.older):len(s.older)], retired{s.current, 2})
	s.current = s.growth.first()
}

// setWindow changes a restored state's window, and drops no generation sooner.
func (s *state) setWindow(window time.Duration) {
	if window < s.window {
		s.retire()
	}
	for i, r := range s.older {
		s.older[i].rotations = math.MaxInt64
		if high, low := bits.Mul64(uint64(r.rotations), uint64(s.window)); high == 0 && low <= math.MaxInt64 {
			s.older[i].rotations = int64((low-1)/uint64(window) + 1)
		}
	}
	s.window = window
}

// Only wall time can be saved, but a running filter goes by the monotonic clock.

// wallStart moves start along with any setting of the wall clock since, so that
// the generation's age stays right.
func (s *schedule) wallStart(now time.Time) time.Time {
	return s.start.Add((now.Round(0).Sub(s.start) - now.Sub(s.start)).Truncate(time.Millisecond))
}

// restart takes a saved start from now, to go by the monotonic clock again. One
// that lies in the future is now.
func (s *schedule) restart(now time.Time) {
	if s.start.After(now) {
		s.start = now
	} else if start := now.Add(s.start.Sub(now)); start.Equal(s.start) { // unless centuries ago
		s.start = start
	}
}

// startGeneration starts a new generation. If the current one has any keys, it
// stays until the second rotation from now.
func (s *state) startGeneration() {
	if !s.current.empty() {
		s.retire()
		return
	}
	s.current = s.growth.first()
}
