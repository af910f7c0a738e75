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
	return wrap(decodeSnapshot(data, maxBytes))
}

// ToBytes returns a snapshot that Guava's BloomFilter.readFrom reads. The
// snapshot of a legacy filter is still legacy data.
func (f *BloomFilter) ToBytes() []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.bits == nil {
		panic(ErrUninitialized)
	}
	return f.bits.appendSnapshot(nil)
}

func wrap(a *bitArray, err error) (*BloomFilter, error) {
	if err != nil {
		return nil, err
	}
	return &BloomFilter{bits: a}, nil
}

// A header is what a snapshot says about itself before its words.
type header struct {
	scheme scheme
	hashes int
	words  int
}

func (h header) size() int64 { return snapshotSize(int64(h.words)) }

// check is the validation that every reader applies before it allocates.
func (h header) check(maxBytes int) error {
	if h.hashes < 1 || h.hashes > maxHashes {
		return errorf(ErrInvalidSnapshot, "hash count is %d, and must be from 1 to %d", h.hashes, maxHashes)
	}
	if h.words < 1 {
		return errorf(ErrInvalidSnapshot, "word count is %d, and must be positive", h.words)
	}
	return checkWords(int64(h.words), maxBytes)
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

func parseHeader(data []byte, maxBytes int) (header, error) {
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
	return h, h.check(maxBytes)
}

func decodeSnapshot(data []byte, maxBytes int) (*bitArray, error) {
	if err := checkLimit(maxBytes); err != nil {
		return nil, err
	}
	h, err := parseHeader(data, maxBytes)
	if err != nil {
		return nil, err
	}
	if size := int64(len(data)); size < h.size() {
		return nil, h.truncated(size)
	} else if size > h.size() {
		return nil, errorf(ErrInvalidSnapshot, "%d trailing bytes follow the %d-byte snapshot; ReadFrom reads one of several", size-h.size(), h.size())
	}
	return h.decode(data[headerSize:]), nil
}

func (a *bitArray) snapshotSize() int { return int(snapshotSize(int64(len(a.words)))) }

func (a *bitArray) appendSnapshot(dst []byte) []byte {
	start := len(dst)
	dst = extend(dst, a.snapshotSize())
	a.encodeHeader(dst[start:])
	encodeWords(dst[start+headerSize:], a.words)
	return dst
}

func (a *bitArray) encodeHeader(dst []byte) {
	dst[0], dst[1] = a.scheme.ordinal(), byte(a.hashes)
	binary.BigEndian.PutUint32(dst[2:], uint32(len(a.words)))
}

// extend lengthens b by n bytes, in at most one allocation.
func extend(b []byte, n int) []byte {
	if n <= cap(b)-len(b) {
		return b[:len(b)+n]
	}
	// Spare room for len(b) more keeps a series of appends linear.
	grown := make([]byte, len(b)+n, 2*len(b)+n)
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
