package bloomfilter

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
)

// FromBytes reads exactly one snapshot, as written by Guava's
// BloomFilter.writeTo or by [BloomFilter.ToBytes], of at most
// [DefaultMaxSerializedSize] bytes. It also reads what [WriteFile] and
// [BloomFilter.MarshalBinary] wrote. It keeps no reference to data.
func FromBytes(data []byte) (*BloomFilter, error) {
	return FromBytesWithLimit(data, DefaultMaxSerializedSize)
}

// FromBytesWithLimit is [FromBytes] with a limit of maxBytes, header included.
func FromBytesWithLimit(data []byte, maxBytes int) (*BloomFilter, error) {
	return decodeSnapshot(data, limit{maxBytes, "FromBytesWithLimit"})
}

// ToBytes returns a snapshot that Guava's BloomFilter.readFrom reads. The
// snapshot of a legacy filter is still legacy data.
func (f *BloomFilter) ToBytes() []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.bits()
	if a == nil {
		panic(ErrUninitialized)
	}
	var e encoder
	e.reserve(a.header().size())
	e.snapshot(a, alreadyLocked{})
	return e.buffer
}

// alreadyLocked stands in for a mutex that the caller holds throughout.
type alreadyLocked struct{}

func (alreadyLocked) Lock() {}

func (alreadyLocked) Unlock() {}

func (h header) bytes() (data [headerSize]byte) {
	data[0] = h.scheme.ordinal()
	data[1] = byte(h.hashes)
	binary.BigEndian.PutUint32(data[2:], uint32(h.words))
	return data
}

// SerializedSize returns the length of the filter's snapshot, as serializedSize
// does from Guava 33.6 on. It is 0 for the zero value.
func (f *BloomFilter) SerializedSize() int64 {
	if a := f.bits(); a != nil {
		return a.header().size()
	}
	return 0
}

// A header is what a snapshot says about itself before its words.
type header struct {
	scheme scheme
	hashes int
	words  int
}

func (h header) size() int64    { return snapshotSize(int64(h.words)) }
func (h header) bitSize() int64 { return 64 * int64(h.words) }

// check is the validation that every reader applies before it allocates.
func (h header) check(l limit) error {
	if h.hashes < 1 || h.hashes > maxHashes {
		return errorf(ErrInvalidSnapshot, "not a Guava snapshot: its hash count is %d, and must be from 1 to %d", h.hashes, maxHashes)
	}
	if h.words < 1 {
		return errorf(ErrInvalidSnapshot, "not a Guava snapshot: its word count is %d, and must be positive", h.words)
	}
	return checkWords(int64(h.words), l)
}

// truncated is the error for a snapshot of which only size bytes exist.
func (h header) truncated(size int64) error {
	return truncatedf("the snapshot is incomplete: its header promises %d bytes and there are %d; write or copy it again. "+
		"Only if the legacy Go library wrote it, which dropped zero words, must it be rebuilt from its keys", h.size(), size)
}

// peekHeader reports whether data starts with a header that Guava could have written.
func peekHeader(data []byte) (h header, ok bool) {
	if len(data) < headerSize {
		return h, false
	}
	h = header{scheme(data[0]), int(data[1]), int(int32(binary.BigEndian.Uint32(data[2:])))}
	return h, h.scheme <= mitz64 && h.hashes > 0 && h.words > 0
}

func parseHeader(data []byte, l limit) (header, error) {
	h, ok := peekHeader(data)
	if ok {
		return h, h.check(l)
	}
	if what := identify(data); what != "" {
		return h, errorf(ErrInvalidSnapshot, "these bytes are %s", what)
	}
	if len(data) < headerSize {
		return h, truncatedf("the snapshot is incomplete: %d bytes are too few for the %d-byte header", len(data), headerSize)
	}
	if h.scheme > mitz64 {
		return h, errorf(ErrInvalidSnapshot, "not a Guava snapshot: it starts with strategy ordinal %d, and Guava writes 0 or 1", data[0])
	}
	return h, h.check(l)
}

// A snapshot is a checked filter in someone else's bytes.
type snapshot struct {
	header
	payload []byte // the words
	funnel  *javaFunnel
}

// parseSnapshot checks that data is exactly one snapshot, with or without a funnel.
func parseSnapshot(data []byte, l limit) (snapshot, error) {
	if err := checkLimit(l.bytes); err != nil {
		return snapshot{}, err
	}
	h, err := parseHeader(data, l)
	if err != nil {
		return snapshot{}, err
	}
	if int64(len(data)) < h.size() {
		return snapshot{}, h.truncated(int64(len(data)))
	}
	s := snapshot{header: h, payload: data[headerSize:h.size()]}
	rest := data[h.size():]
	if len(rest) == 0 {
		return s, nil
	}
	if !bytes.HasPrefix(rest, []byte(funnelFormat.mark)) {
		return snapshot{}, errorf(ErrInvalidSnapshot, "%d trailing bytes follow the %d-byte snapshot; ReadFrom reads one of several", len(rest), h.size())
	}
	s.funnel, err = parseTrailer(rest)
	return s, err
}

func (s snapshot) bits() (a *bitArray, setBits int64) {
	a = newBitArray(s.header)
	a.funnel = s.funnel
	return a, decodeWords(a.words, s.payload)
}

func (s snapshot) decode() *BloomFilter { return newBloomFilter(s.bits()) }

func decodeSnapshot(data []byte, l limit) (*BloomFilter, error) {
	s, err := parseSnapshot(data, l)
	if err != nil {
		return nil, err
	}
	return s.decode(), nil
}

// encodeWords takes four words at a time, which halves its cost.
func encodeWords(dst []byte, words []uint64) {
	i := 0
	for ; i < len(words)-3; i += 4 {
		four := words[i : i+4 : i+4]
		out := dst[8*i : 8*i+32 : 8*i+32]
		binary.BigEndian.PutUint64(out, four[0])
		binary.BigEndian.PutUint64(out[8:], four[1])
		binary.BigEndian.PutUint64(out[16:], four[2])
		binary.BigEndian.PutUint64(out[24:], four[3])
	}
	for ; i < len(words); i++ {
		binary.BigEndian.PutUint64(dst[8*i:], words[i])
	}
}

// decodeWords fills words from src and returns the number of set bits. It takes
// four words at a time, which halves its cost.
func decodeWords(words []uint64, src []byte) (setBits int64) {
	i := 0
	for ; i < len(words)-3; i += 4 {
		four := words[i : i+4 : i+4]
		in := src[8*i : 8*i+32 : 8*i+32]
		four[0] = binary.BigEndian.Uint64(in)
		four[1] = binary.BigEndian.Uint64(in[8:])
		four[2] = binary.BigEndian.Uint64(in[16:])
		four[3] = binary.BigEndian.Uint64(in[24:])
		setBits += int64(bits.OnesCount64(four[0]) + bits.OnesCount64(four[1]) + bits.OnesCount64(four[2]) + bits.OnesCount64(four[3]))
	}
	for ; i < len(words); i++ {
		words[i] = binary.BigEndian.Uint64(src[8*i:])
		setBits += int64(bits.OnesCount64(words[i]))
	}
	return setBits
}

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

// AppendBinary appends what [BloomFilter.ToBytes] returns to b, and then
// the name of any [BloomFilter.JavaFunnel] that changes how keys are encoded. A
// legacy filter gives [ErrLegacy], because UnmarshalBinary would read it as
// Guava's and lose keys.
func (f *BloomFilter) AppendBinary(b []byte) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.bits()
	if a == nil {
		return b, ErrUninitialized
	}
	if a.scheme == legacy32 {
		return b, errorf(ErrLegacy, "it would lose keys when unmarshalled; call UpgradeLegacy first, or use ToBytes and FromLegacyBytes")
	}
	trailer := a.funnel.trailer()
	e := encoder{buffer: b}
	e.reserve(a.header().size() + int64(len(trailer)))
	e.snapshot(a, alreadyLocked{})
	copy(e.room(len(trailer)), trailer)
	return e.appended(b)
}

// MarshalBinary is [BloomFilter.AppendBinary] to a new slice.
func (f *BloomFilter) MarshalBinary() ([]byte, error) { return f.AppendBinary(nil) }

// UnmarshalBinary replaces the filter with a snapshot of any size. Lookups
// meanwhile get the old filter's answer or the new one's. After an error the
// filter is as it was.
//
// If the filter's [BloomFilter.JavaFunnel] changes how keys are encoded, and the
// data records no funnel, the filter keeps its own. A legacy filter refuses a
// 32-bit snapshot with [ErrLegacy], since the bytes do not say whose it is.
func (f *BloomFilter) UnmarshalBinary(data []byte) error {
	s, err := parseSnapshot(data, unlimited)
	if err != nil {
		return err
	}
	return f.reload(s.bits())
}

// reload swaps in new bits, unless they might be read in the wrong way.
func (f *BloomFilter) reload(next *bitArray, setBits int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if old := f.bits(); old != nil {
		if old.scheme == legacy32 && next.scheme == mitz32 {
			return errorf(ErrLegacy, "the new snapshot could be legacy data or Guava's; read it into a new filter with FromLegacyBytes or FromBytes")
		}
		if next.funnel == nil && old.funnel.reencodes() {
			next.funnel = old.funnel
		}
	}
	f.swapBits(next)
	f.setBits = setBits
	return nil
}

// AppendText appends the binary form to b in standard, padded base64.
func (f *BloomFilter) AppendText(b []byte) ([]byte, error) {
	if err := checkTextSize(b, f.SerializedSize()); err != nil { // before making the binary form
		return b, err
	}
	return appendText(b, f)
}

// MarshalText is [BloomFilter.AppendText] to a new slice.
func (f *BloomFilter) MarshalText() ([]byte, error) { return f.AppendText(nil) }

// UnmarshalText is [BloomFilter.UnmarshalBinary] for base64.
func (f *BloomFilter) UnmarshalText(text []byte) error { return unmarshalText(text, f) }

func appendText(b []byte, from encoding.BinaryMarshaler) ([]byte, error) {
	data, err := from.MarshalBinary()
	if err != nil {
		return b, err
	}
	if err := checkTextSize(b, int64(len(data))); err != nil {
		return b, err
	}
	return base64.StdEncoding.AppendEncode(b, data), nil
}

func checkTextSize(b []byte, binarySize int64) error {
	return unlimited.check(int64(len(b)) + (binarySize+2)/3*4)
}

func unmarshalText(text []byte, into encoding.BinaryUnmarshaler) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return errorf(ErrInvalidSnapshot, "%v", err)
	}
	return into.UnmarshalBinary(data)
}

// notByValue is embedded in each filter whose methods need a pointer. Given such
// a filter by value, encoding/json sees only this field. Without it, JSON would
// write {} and report success.
type notByValue struct{ ByValue refusesJSON }

type refusesJSON struct{}

func (refusesJSON) MarshalText() ([]byte, error) {
	return nil, errorf(ErrInvalidArgument, "a filter cannot be marshalled by value; pass a pointer to it, or to what holds it")
}
