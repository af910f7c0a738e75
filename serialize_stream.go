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
	size, received := 8*h.words, 0
	fill := func(block []byte) ([]byte, error) {
		n, err := io.ReadFull(r, block[:smaller(len(block), size-received)])
		received += n
		if err == io.EOF || err == io.ErrUnexpectedEOF {
			return nil, h.truncated(headerSize + int64(received))
		} else if err != nil {
			return nil, readError(err)
		}
		return block[:n], nil
	}

	var staged [][]byte
	for size > trustedSize && received < size/stagedShare {
		block, err := fill(make([]byte, blockSize))
		if err != nil {
			return nil, err
		}
		staged = append(staged, block)
	}

	a := newBitArray(h.scheme, h.words, h.hashes)
	rest := a.words
	decode := func(block []byte) {
		a.setBits += decodeWords(rest[:len(block)/8], block)
		rest = rest[len(block)/8:]
	}
	for _, block := range staged {
		decode(block)
	}
	for buffer := make([]byte, smaller(size, blockSize)); len(rest) > 0; {
		block, err := fill(buffer)
		if err != nil {
			return nil, err
		}
		decode(block)
	}
	return newBloomFilter(a), nil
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
	f.mu.Lock()
	a := f.bits()
	a.loans++
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		a.loans--
		f.mu.Unlock()
	}()
	if file, ok := w.(*snapshotFile); ok {
		file.written = a
	}
	e := streamTo(w)(a.header().size())
	e.snapshot(a, &f.mu)
	return e.end()
}

func smaller(a, b int) int {
	if a < b {
		return a
	}
	return b
}
