package bloomfilter

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// FromBytes reads exactly one snapshot, as written by Guava's
// BloomFilter.writeTo or by [BloomFilter.ToBytes], of at most
// [DefaultMaxSerializedSize] bytes. It keeps no reference to data.
func FromBytes(data []byte) (*BloomFilter, error) {
	return FromBytesWithLimit(data, DefaultMaxSerializedSize)
}

// FromBytesWithLimit is [FromBytes] with a limit of maxBytes, header included.
func FromBytesWithLimit(data []byte, maxBytes int) (*BloomFilter, error) {
	return wrap(decodeSnapshot(data, limit{maxBytes, "FromBytesWithLimit"}))
}

// ToBytes returns a snapshot that Guava's BloomFilter.readFrom reads. The
// snapshot of a legacy filter is still legacy data.
func (f *BloomFilter) ToBytes() []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.bits() == nil {
		panic(ErrUninitialized)
	}
	return f.bits().appendSnapshot(nil)
}

// SerializedSize returns the length of the filter's snapshot, as Guava's
// serializedSize does. It is 0 for the zero value.
func (f *BloomFilter) SerializedSize() int64 {
	if a := f.bits(); a != nil {
		return a.header().size()
	}
	return 0
}

func wrap(a *bitArray, err error) (*BloomFilter, error) {
	if err != nil {
		return nil, err
	}
	return newBloomFilter(a), nil
}

// A header is what a snapshot says about itself before its words.
type header struct {
	scheme scheme
	hashes int
	words  int
}

func (h header) size() int64    { return snapshotSize(int64(h.words)) }
func (h header) bitSize() int64 { return 64 * int64(h.words) }

func (h header) appendTo(dst []byte) []byte {
	return append(dst, h.scheme.ordinal(), byte(h.hashes), byte(h.words>>24), byte(h.words>>16), byte(h.words>>8), byte(h.words))
}

// check is the validation that every reader applies before it allocates.
func (h header) check(l limit) error {
	if h.hashes < 1 || h.hashes > maxHashes {
		return errorf(ErrInvalidSnapshot, "hash count is %d, and must be from 1 to %d", h.hashes, maxHashes)
	}
	if h.words < 1 {
		return errorf(ErrInvalidSnapshot, "word count is %d, and must be positive", h.words)
	}
	return checkWords(int64(h.words), l)
}

// truncated is the error for a snapshot of which only size bytes exist.
func (h header) truncated(size int64) error {
	return truncatedf("the header promises %d bytes and there are %d; if the legacy Go library wrote it, "+
		"zero words were dropped and it must be rebuilt from its keys", h.size(), size)
}

// decode returns the filter whose words are at the start of payload.
func (h header) decode(payload []byte) *bitArray {
	a := newBitArray(h.scheme, h.words, h.hashes)
	a.setBits = decodeWords(a.words, payload)
	return a
}

func parseHeader(data []byte, l limit) (header, error) {
	switch {
	case bytes.HasPrefix(data, []byte{0xAC, 0xED}):
		return header{}, errorf(ErrInvalidSnapshot, "these bytes are Java serialization (AC ED); read them with FromJavaSerialized")
	case bytes.HasPrefix(data, []byte{0x1F, 0x8B}):
		return header{}, errorf(ErrInvalidSnapshot, "these bytes are gzip (1F 8B); decompress them first")
	case len(data) < headerSize:
		return header{}, truncatedf("%d bytes are too few for the %d-byte header", len(data), headerSize)
	case data[0] > mitz64.ordinal():
		return header{}, errorf(ErrInvalidSnapshot, "unknown strategy ordinal %d; Guava writes 0 or 1", data[0])
	}
	h := header{scheme(data[0]), int(data[1]), int(int32(binary.BigEndian.Uint32(data[2:])))}
	return h, h.check(l)
}

// parseSnapshot checks that data is exactly one snapshot.
func parseSnapshot(data []byte, l limit) (header, error) {
	if err := checkLimit(l.bytes); err != nil {
		return header{}, err
	}
	h, err := parseHeader(data, l)
	switch size := int64(len(data)); {
	case err != nil:
	case size < h.size():
		err = h.truncated(size)
	case size > h.size():
		err = errorf(ErrInvalidSnapshot, "%d trailing bytes follow the %d-byte snapshot; ReadFrom reads one of several", size-h.size(), h.size())
	}
	return h, err
}

func decodeSnapshot(data []byte, l limit) (*bitArray, error) {
	h, err := parseSnapshot(data, l)
	if err != nil {
		return nil, err
	}
	return h.decode(data[headerSize:]), nil
}

func (a *bitArray) header() header { return header{a.scheme, a.hashes, len(a.words)} }

func (a *bitArray) appendSnapshot(dst []byte) []byte {
	whole := extend(dst, int(a.header().size()))
	encodeWords(whole[len(a.header().appendTo(whole[:len(dst)])):], a.words)
	return whole
}

// extend lengthens b by n bytes, in at most one allocation.
func extend(b []byte, n int) []byte {
	if n <= cap(b)-len(b) {
		return b[:len(b)+n]
	}
	// Spare room for len(b) more keeps a series of appends linear.
	grown := make([]byte, len(b)+n, len(b)+n+smaller(len(b), noLimit-len(b)-n))
	copy(grown, b)
	return grown
}

// encodeWords and decodeWords take four words at a time, which halves their cost.

func encodeWords(dst []byte, words []uint64) {
	i := 0
	for ; i < len(words)-3; i += 4 {
		w, b := words[i:i+4:i+4], dst[8*i:8*i+32:8*i+32]
		binary.BigEndian.PutUint64(b, w[0])
		binary.BigEndian.PutUint64(b[8:], w[1])
		binary.BigEndian.PutUint64(b[16:], w[2])
		binary.BigEndian.PutUint64(b[24:], w[3])
	}
	for ; i < len(words); i++ {
		binary.BigEndian.PutUint64(dst[8*i:], words[i])
	}
}

// decodeWords fills words from src and returns the number of set bits.
func decodeWords(words []uint64, src []byte) (setBits int64) {
	i := 0
	for ; i < len(words)-3; i += 4 {
		w, b := words[i:i+4:i+4], src[8*i:8*i+32:8*i+32]
		w[0], w[1] = binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])
		w[2], w[3] = binary.BigEndian.Uint64(b[16:]), binary.BigEndian.Uint64(b[24:])
		setBits += int64(bits.OnesCount64(w[0]) + bits.OnesCount64(w[1]) + bits.OnesCount64(w[2]) + bits.OnesCount64(w[3]))
	}
	for ; i < len(words); i++ {
		words[i] = binary.BigEndian.Uint64(src[8*i:])
		setBits += int64(bits.OnesCount64(words[i]))
	}
	return setBits
}
