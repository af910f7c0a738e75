package bloomfilter

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
)

// JavaBlocks returns what was written straight to an ObjectOutputStream, by
// writeInt, writeUTF, a filter's writeTo and the like. There is one slice for
// each run of such values, in order and without Java's framing. An object or a
// reset ends a run, and the runs that a writeObject method wrote count too.
//
// Use it for a stream that [FromJavaSerialized] refuses: skip the other values
// in a run, and give the rest to [ReadNext]. It keeps no reference to data.
func JavaBlocks(data []byte) ([][]byte, error) {
	s, err := walkJavaStream(data)
	if err != nil {
		return nil, err
	}
	runs := make([][]byte, len(s.runs))
	for i, run := range s.runs {
		runs[i] = s.contentsOf(run)
	}
	return runs, nil
}

// A javaRun is a series of adjoining blocks, in which Java frames such values.
type javaRun struct {
	offset int // of its first block in the stream
	size   int // without the framing

	// mayBeCut is set if the stream ends with this run, just where a block is
	// full. A stream that was cut there is still a valid one.
	mayBeCut bool
}

// fullBlock is the number of bytes after which Java starts another block.
const fullBlock = 1024

func (s *javaStream) atBlock() bool { return s.peek() == tagBlock || s.peek() == tagLongBlock }

func (s *javaStream) block() []byte {
	if s.number(1) == tagBlock {
		return s.take(s.number(1))
	}
	return s.take(s.number(4))
}

// run passes over adjoining blocks, and notes where they are.
func (s *javaStream) run() {
	run := javaRun{offset: s.offset}
	for s.atBlock() {
		block := s.block()
		run.size += len(block)
		run.mayBeCut = len(block) == fullBlock && s.remaining() == 0
	}
	s.runs = append(s.runs, run)
}

// contentsOf returns a copy of a run's bytes.
func (s *javaStream) contentsOf(run javaRun) []byte {
	blocks := javaStream{data: s.data, offset: run.offset}
	contents := make([]byte, 0, run.size)
	for blocks.atBlock() {
		contents = append(contents, blocks.block()...)
	}
	return contents
}

// Nothing marks where writeTo's bytes start in a run, and two small numbers look
// just like a snapshot's header. So a run is read only if it is a few other
// values and then snapshots, and if there is no second way to read it.
const (
	maxBytesBefore = 256 // of other values, before the first snapshot
	maxBytesAfter  = 16  // of other values, after each snapshot
	tinyWords      = 8   // a match of fewer words is believed only if it fills its run
)

// snapshotsInRuns returns what writeTo wrote to the stream. One run that is in
// doubt makes it fail, because a filter might be missing from the result.
func (s *javaStream) snapshotsInRuns() ([]snapshot, error) {
	var all []snapshot
	for i, run := range s.runs {
		if int64(run.size) < snapshotSize(1) {
			continue
		}
		contents := s.contentsOf(run)
		matches, certain := readRun(contents)
		endsWithSnapshot := certain && len(matches) > 0 && matches[len(matches)-1].end == run.size
		if run.mayBeCut && !endsWithSnapshot {
			return nil, truncatedf("the Java stream looks incomplete, since it ends just where a block is full; if it is whole, open it with JavaBlocks")
		}
		if !certain {
			return nil, errorf(ErrInvalidSnapshot, "run %d of the Java stream may hold what writeTo wrote, but its %d bytes can be read in more than one way, or have too many other values; "+
				"if it does hold a filter, get them from JavaBlocks, skip the other values, and give the rest to ReadNext", i, run.size)
		}
		for _, m := range matches {
			all = append(all, snapshot{header: m.header, payload: contents[m.start+headerSize : m.end]})
		}
	}
	return all, nil
}

// A runMatch is a place in a run that has a valid header, and room for its words.
type runMatch struct {
	header
	start, end int
}

func matchAt(run []byte, start int) (runMatch, bool) {
	h, ok := peekHeader(run[start:])
	if !ok || h.size() > int64(len(run)-start) {
		return runMatch{}, false
	}
	return runMatch{h, start, start + int(h.size())}, true
}

// readRun returns the snapshots in a run, and whether that reading is certain.
func readRun(run []byte) (snapshots []runMatch, certain bool) {
	offset := 0
	maxSkip := maxBytesBefore
	for {
		m, found := nextMatch(run, offset, maxSkip)
		if !found {
			break
		}
		skipped := run[offset:m.start]
		if hasMatch(skipped) || endsInsideAnInt(skipped) || hasRival(run, m) {
			return nil, false
		}
		snapshots = append(snapshots, m)
		offset = m.end
		maxSkip = maxBytesAfter
		if m.scheme == mitz32 {
			maxSkip = 0 // any small short looks like the start of this header, so ask for an exact fit
		}
	}
	rest := run[offset:]
	if len(snapshots) > 0 && len(rest) > maxSkip {
		return nil, false
	}
	return snapshots, !hasMatch(rest)
}

// nextMatch returns the first match that is not too tiny to believe, skipping
// at most maxSkip bytes from offset.
func nextMatch(run []byte, offset, maxSkip int) (runMatch, bool) {
	for start := offset; start <= offset+maxSkip && start < len(run); start++ {
		m, ok := matchAt(run, start)
		if ok && (m.words >= tinyWords || m.end-m.start == len(run)) {
			return m, true
		}
	}
	return runMatch{}, false
}

func hasMatch(data []byte) bool {
	for start := range data {
		if _, ok := matchAt(data, start); ok {
			return true
		}
	}
	return false
}

// endsInsideAnInt reports whether the header that follows some values may be
// the low half of an int. A version number of 0 is not taken for such a high half.
func endsInsideAnInt(values []byte) bool {
	isVersionZero := len(values)%4 == 0 && len(bytes.Trim(values, "\x00")) == 0
	return bytes.HasSuffix(values, []byte{0, 0}) && !isVersionZero
}

// hasRival reports whether m's header could be two numbers before the real
// snapshot, which would then start or end about where m does. A sparse filter is
// full of 32-bit headers, so one of those must reach m's very end.
func hasRival(run []byte, m runMatch) bool {
	for start := m.start + 1; start <= m.start+maxBytesBefore && start < m.end; start++ {
		rival, ok := matchAt(run, start)
		if !ok || rival.words < tinyWords || endsInsideAnInt(run[m.start:start]) {
			continue
		}
		if m.end == len(run) && isChance(run, m, rival) {
			continue
		}
		startsClose := start <= m.start+maxBytesAfter
		endsClose := rival.end >= m.end-maxBytesAfter
		if rival.end >= m.end || rival.scheme == mitz64 && (startsClose || endsClose) {
			return true
		}
	}
	return false
}

// isChance reports whether a rival is only some of the bits of m, which ends exactly
// where its run does. Two numbers seldom fit a run to the byte, while a header with
// few set bits turns up often in a filter that has few.
func isChance(run []byte, m, rival runMatch) bool {
	if rival.start == m.start+headerSize && rival.end >= m.end-maxBytesAfter {
		return false // a short, an int, a snapshot and a last value would be just these bytes
	}
	fill := float64(countBits(run[m.start+headerSize:m.end])) / float64(m.bitSize())
	ones := float64(bits.OnesCount16(binary.BigEndian.Uint16(run[rival.start:])) + bits.OnesCount(uint(rival.words)))
	chance := math.Pow(fill, ones) * math.Pow(1-fill, 8*headerSize-ones)
	return chance > 1e-10
}
