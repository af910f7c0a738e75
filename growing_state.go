package bloomfilter

import (
	"math"
	"math/bits"
	"slices"
	"time"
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

func (s *state) has(d Digest) bool { return s.current.has(d) || s.olderHas(d) }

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

// at returns the state as of now.
func (s state) at(now time.Time) *state {
	keptFor := int64(generationLife)
	for _, r := range s.older {
		keptFor = addCounts(keptFor, r.rotations-1)
	}
	windows := s.advanceTo(now, keptFor)
	if windows == 0 {
		return &s
	}
	s.retire()
	var kept []retired
	for _, r := range s.older {
		if r.rotations > windows {
			kept = append(kept, retired{r.layers, r.rotations - windows})
		}
	}
	s.older = kept
	return &s
}

// retire starts a new generation, and keeps the current one for its whole life.
func (s *state) retire() {
	older := slices.Clip(s.older) // lookups may be reading the original
	s.older = append(older, retired{s.current, generationLife})
	s.current = s.growth.first()
}

// setWindow changes a restored state's window, and drops no generation sooner.
func (s *state) setWindow(window time.Duration) {
	if window < s.window {
		s.retire()
	}
	for i, r := range s.older {
		s.older[i].rotations = windowsToCover(r.rotations, s.window, window)
	}
	s.window = window
}

// windowsToCover returns how many new windows last at least as long as some old ones.
func windowsToCover(count int64, oldWindow, newWindow time.Duration) int64 {
	overflow, total := bits.Mul64(uint64(count), uint64(oldWindow))
	if overflow != 0 || total > math.MaxInt64 {
		return math.MaxInt64
	}
	return int64((total-1)/uint64(newWindow) + 1)
}
