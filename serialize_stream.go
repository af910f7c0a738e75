package bloomfilter

import (
	"fmt"
	"io"
)

const (
	// blockSize is the unit of streamed reads and writes.
	blockSize = 64 << 10

	// A reader allocates up to trustedSize on the word of a header. A larger
	// filter is allocated once one part in stagedShare has arrived, so an honest
	// stream peaks at 1.2 times its size and a lying one at 6 times what it sent.
	trustedSize = 4 << 20
	stagedShare = 5
)

// ReadFrom reads r to its end, and accepts what [FromBytes] does. On a connection
// it therefore waits until that is closed. For a stream that goes on after the
// snapshot, use [ReadNext].
//
// It returns [io.EOF] if r is empty, and an error that wraps [io.ErrUnexpectedEOF]
// if r ends too soon. It returns any error from r, such as a failed gzip checksum.
// Memory use follows the bytes that arrive, not the size that the header claims.
func ReadFrom(r io.Reader) (*BloomFilter, error) {
	return ReadFromWithLimit(r, DefaultMaxSerializedSize)
}

// ReadFromWithLimit is [ReadFrom] with a limit of maxBytes, header included.
func ReadFromWithLimit(r io.Reader, maxBytes int) (*BloomFilter, error) {
	return readWhole(r, limit{maxBytes, "ReadFromWithLimit"})
}

// ReadNext reads one bare snapshot of at most maxBytes, as Guava's readFrom does,
// and leaves r just after it. It is for what [BloomFilter.WriteTo] or Java's writeTo
// wrote into a longer stream. It returns [io.EOF] if r is already at its end.
//
// It does not look at what follows the snapshot, such as gzip's checksum or the
// funnel that [WriteFile] may add. To open a whole file, use [ReadFrom].
func ReadNext(r io.Reader, maxBytes int) (*BloomFilter, error) {
	stream := &snapshotStream{r: r}
	return stream.snapshot(limit{maxBytes, "the maxBytes of ReadNext"})
}

func readWhole(r io.Reader, l limit) (*BloomFilter, error) {
	stream := &snapshotStream{r: r}
	f, err := stream.snapshot(l)
	if err != nil {
		return nil, err
	}
	f.bits().funnel, err = stream.trailer()
	if err != nil {
		return nil, err
	}
	return f, nil
}

// A snapshotStream reads a snapshot from r. Unlike io.ReadFull, it heeds an error
// that comes together with the last bytes that were wanted.
type snapshotStream struct {
	r        io.Reader
	received int64
	ended    bool
}

// fill returns the start of buffer, filled. That is all of it, unless the stream ends first.
func (s *snapshotStream) fill(buffer []byte) ([]byte, error) {
	filled := 0
	for filled < len(buffer) && !s.ended {
		n, err := s.r.Read(buffer[filled:])
		filled += n
		s.ended = err == io.EOF
		if err == io.ErrUnexpectedEOF {
			return nil, truncatedf("the stream is incomplete: it broke off after %d bytes", s.received+int64(filled))
		}
		if err != nil && !s.ended {
			return nil, fmt.Errorf("bloomfilter: reading a snapshot: %w", err)
		}
	}
	s.received += int64(filled)
	return buffer[:filled], nil
}

func (s *snapshotStream) snapshot(l limit) (*BloomFilter, error) {
	if err := checkLimit(l.bytes); err != nil {
		return nil, err
	}
	start, err := s.fill(make([]byte, headerSize))
	if err != nil {
		return nil, err
	}
	if len(start) == 0 {
		return nil, io.EOF
	}
	h, err := parseHeader(start, l)
	if err != nil {
		return nil, err
	}
	return s.words(h)
}

func (s *snapshotStream) words(h header) (*BloomFilter, error) {
	size := 8 * h.words
	var staged [][]byte
	for size > trustedSize && s.received < int64(size/stagedShare) {
		block, err := s.block(make([]byte, blockSize), h)
		if err != nil {
			return nil, err
		}
		staged = append(staged, block)
	}

	f := newBloomFilter(newBitArray(h), 0)
	unfilled := f.bits().words
	decode := func(block []byte) {
		words := len(block) / 8
		f.setBits += decodeWords(unfilled[:words], block)
		unfilled = unfilled[words:]
	}
	for _, block := range staged {
		decode(block)
	}
	buffer := make([]byte, min(size, blockSize))
	for len(unfilled) > 0 {
		block, err := s.block(buffer, h)
		if err != nil {
			return nil, err
		}
		decode(block)
	}
	return f, nil
}

// block fills buffer with words, or as much of it as the snapshot has left.
func (s *snapshotStream) block(buffer []byte, h header) ([]byte, error) {
	wanted := min(len(buffer), int(h.size()-s.received))
	block, err := s.fill(buffer[:wanted])
	if err != nil {
		return nil, err
	}
	if len(block) < wanted {
		return nil, h.truncated(s.received)
	}
	return block, nil
}

// trailer reads to the end of the stream. It takes a byte at a time, and so stops
// at the first one that cannot be part of a funnel.
func (s *snapshotStream) trailer() (*javaFunnel, error) {
	var rest []byte
	var buffer [1]byte
	for !s.ended && mayStartTrailer(rest) {
		next, err := s.fill(buffer[:])
		if err != nil {
			return nil, err
		}
		rest = append(rest, next...)
	}
	return parseTrailer(rest)
}

// WriteTo writes a snapshot that holds every key put before the call. As in
// Guava, it may also hold some bits of keys put meanwhile. A Clear, Intersect
// or unmarshal meanwhile takes nothing out of it.
//
// It does not copy the filter, and holds no lock while w is writing.
func (f *BloomFilter) WriteTo(w io.Writer) (int64, error) {
	if f.bits() == nil {
		return 0, ErrUninitialized
	}
	a := f.beginSave()
	defer f.endSave(a)
	// WriteFile must add the funnel of the very bits that are written here, but it
	// has only an io.WriterTo, which may wrap this filter. So its writer takes a note.
	if file, ok := w.(*snapshotFile); ok {
		file.written = a
	}
	e := encoder{w: w}
	e.reserve(a.header().size())
	e.snapshot(a, &f.mu)
	return e.end()
}

// beginSave returns the filter's bits, or nil for the zero value. None of them is
// cleared until endSave.
func (f *BloomFilter) beginSave() *bitArray {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.activeSaves++
	return f.bits()
}

func (f *BloomFilter) endSave(saved *bitArray) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if saved == f.bits() {
		f.activeSaves--
	}
}
