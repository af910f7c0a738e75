package bloomfilter

import (
	"encoding/binary"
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
// snapshot of a legacy filter is still legacy data. It panics for the zero value.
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
	s.funnel, err = parseTrailer(data[h.size():])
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

// countBits counts the set bits in whole words.
func countBits(data []byte) (count int64) {
	for i := 0; i < len(data); i += 8 {
		count += int64(bits.OnesCount64(binary.LittleEndian.Uint64(data[i:])))
	}
	return count
}
