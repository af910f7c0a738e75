package bloomfilter

import (
	"fmt"
	"io"
)

// A wordReader reads the words of one snapshot from a stream.
type wordReader struct {
	r        io.Reader
	header   header
	received int // bytes
}

// read fills block, or as much of it as the snapshot has left.
func (w *wordReader) read(block []byte) ([]byte, error) {
	block = block[:min(len(block), 8*w.header.words-w.received)]
	n, err := io.ReadFull(w.r, block)
	w.received += n
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return nil, w.header.truncated(headerSize + int64(w.received))
	}
	if err != nil {
		return nil, readError(err)
	}
	return block, nil
}

const (
	// blockSize is the unit of streamed reads and writes.
	blockSize = 64 << 10

	// A reader allocates up to trustedSize on the word of a header. A larger
	// filter is allocated once one part in stagedShare has arrived, so an honest
	// stream peaks at 1.2 times its size and a lying one at 6 times what it sent.
	trustedSize = 4 << 20
	stagedShare = 5
)

// ReadFrom reads one snapshot of at most [DefaultMaxSerializedSize] bytes, as
// Guava's BloomFilter.readFrom does, and leaves r just after it. It returns
// [io.EOF] if r is already at its end, and an error that wraps
// [io.ErrUnexpectedEOF] if r ends inside the snapshot. Memory use follows the
// bytes that arrive, not the size that the header claims.
//
// [WriteFile] and MarshalBinary may add a [BloomFilter.JavaFunnel] after the
// snapshot. ReadFrom reads that too if r can seek or is a [bytes.Buffer]. It
// cannot look ahead in any other reader, so read all of that and call [FromBytes].
func ReadFrom(r io.Reader) (*BloomFilter, error) {
	return ReadFromWithLimit(r, DefaultMaxSerializedSize)
}

// ReadFromWithLimit is [ReadFrom] with a limit of maxBytes, header included.
func ReadFromWithLimit(r io.Reader, maxBytes int) (*BloomFilter, error) {
	return readSnapshot(r, limit{maxBytes, "ReadFromWithLimit"})
}

func readSnapshot(r io.Reader, l limit) (*BloomFilter, error) {
	if err := checkLimit(l.bytes); err != nil {
		return nil, err
	}
	var start [headerSize]byte
	n, err := io.ReadFull(r, start[:])
	if err == io.EOF {
		return nil, err
	}
	if err != nil && err != io.ErrUnexpectedEOF {
		return nil, readError(err)
	}
	h, err := parseHeader(start[:n], l)
	if err != nil {
		return nil, err
	}
	f, err := readWords(r, h)
	if err != nil {
		return nil, err
	}
	f.bits().funnel, err = readTrailer(r)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func readError(err error) error { return fmt.Errorf("bloomfilter: reading a snapshot: %w", err) }

func readWords(r io.Reader, h header) (*BloomFilter, error) {
	stream := wordReader{r: r, header: h}
	size := 8 * h.words
	var staged [][]byte
	for size > trustedSize && stream.received < size/stagedShare {
		block, err := stream.read(make([]byte, blockSize))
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
		block, err := stream.read(buffer)
		if err != nil {
			return nil, err
		}
		decode(block)
	}
	return f, nil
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
