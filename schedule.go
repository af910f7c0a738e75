package bloomfilter

import (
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
//
// When the clock steps back to before start, either reading may be the wrong one.
// Rotation goes on from the new reading. But if the clock returns to the former
// start while keys from before the step are still held, the gap is not counted.
type schedule struct {
	window     time.Duration // 0 if they never do
	start      time.Time     // of the current generation
	generation int64

	formerStart    time.Time // before the clock stepped back
	graceRotations int64     // how many more it takes to forget formerStart
}

// length returns the age at which the current generation needs attention.
func (s *schedule) length() time.Duration {
	if s.graceRotations > 0 && s.formerStart.Sub(s.start) < s.window {
		return s.formerStart.Sub(s.start)
	}
	return s.window
}

// due reports whether the schedule must be brought up to date.
func (s *schedule) due(c clock) bool {
	age := c.since(s.start)
	return age < 0 || age >= s.length()
}

// advanceTo brings the schedule up to date, and returns the windows that have
// ended. keptFor is the number of rotations that it takes to drop every key.
func (s *schedule) advanceTo(now time.Time, keptFor int64) (windows int64) {
	if now.Before(s.start) {
		if s.graceRotations <= 0 {
			s.formerStart = s.start
		}
		s.start = now
		s.graceRotations = keptFor
		return 0
	}
	if s.graceRotations > 0 && !now.Before(s.formerStart) {
		s.start = s.formerStart
		s.graceRotations = 0
	}
	age := now.Sub(s.start)
	windows = int64(age / s.window)
	if windows == 0 {
		return 0
	}
	s.start = now.Add(-(age % s.window))
	s.generation = addCounts(s.generation, windows)
	if s.graceRotations > 0 {
		s.graceRotations -= windows
	}
	return windows
}

// generationLife is the number of rotations that it takes to drop the current generation.
const generationLife = 2

// wallStart returns the start to save. Only wall time can be saved, but a running
// filter goes by the monotonic clock. So if the wall clock has been set since the
// start, the start moves with it, and the generation's age stays right.
func (s *schedule) wallStart(now time.Time) time.Time {
	wallAge := now.Round(0).Sub(s.start)
	monotonicAge := now.Sub(s.start)
	return s.start.Add((wallAge - monotonicAge).Truncate(time.Millisecond))
}

// restart makes a saved start go by the monotonic clock again. A start that lies
// in the future becomes now.
func (s *schedule) restart(now time.Time) {
	if s.start.After(now) {
		s.start = now
		return
	}
	monotonic := now.Add(s.start.Sub(now))
	if monotonic.Equal(s.start) { // unless it was centuries ago, which no Duration can hold
		s.start = monotonic
	}
}
