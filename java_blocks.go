package bloomfilter

// What writeTo writes to an ObjectOutputStream is framed in blocks, together
// with any numbers and text written around it. Nothing marks where it starts.
const (
	fullBlock = 1024 // Java starts another block after this many bytes

	// maxGap is how many bytes of other values may lie before or after a snapshot.
	maxGap = 256
)

// blocks reads adjoining blocks, and finds the snapshots in them.
func (s *javaStream) blocks() {
	start, size, last := s.offset, 0, []byte(nil)
	for s.atBlock() {
		last = s.block()
		size += len(last)
	}
	if s.err != nil || int64(size) < snapshotSize(1) {
		return
	}
	data := last
	if size > len(last) {
		data, s.offset = make([]byte, 0, size), start
		for s.atBlock() {
			data = append(data, s.block()...)
		}
	}
	// A stream that was cut between two blocks is still valid as a stream.
	s.snapshotsIn(data, s.remaining() == 0 && len(last) == fullBlock)
}

func (s *javaStream) atBlock() bool { return s.peek() == tagBlock || s.peek() == tagLongBlock }

func (s *javaStream) block() []byte {
	if s.number(1) == tagBlock {
		return s.take(s.number(1))
	}
	return s.take(s.number(4))
}

// snapshotsIn takes data for snapshots only if they account for all of it but the gaps.
func (s *javaStream) snapshotsIn(data []byte, mayBeCut bool) {
	before, overrun := len(s.filters), false
	for s.err == nil {
		next, at := snapshot{}, 0
		for gap := 0; gap <= maxGap && gap < len(data); gap++ {
			// Small numbers in a row look like a header with ordinal 0, and so does
			// part of Spark's own filter. Only the first bytes are believed to be one.
			if gap > 0 && data[gap] != mitz64.ordinal() {
				continue
			}
			h, ok := peekHeader(data[gap:])
			if ok && h.size() > int64(len(data)-gap) {
				overrun = overrun || next.words == 0
			} else if ok && h.words > next.words {
				if next, at = (snapshot{header: h, payload: data[gap+headerSize:][:8*h.words]}), gap; gap == 0 {
					break
				}
			}
		}
		if next.words == 0 {
			break
		}
		s.found(next)
		data = data[at+int(next.size()):]
	}
	if mayBeCut && overrun && len(data) > 0 {
		s.fail(truncatedf("the Java stream is incomplete: it ends inside a snapshot"))
	} else if len(data) > maxGap {
		s.filters = s.filters[:before]
	}
}
