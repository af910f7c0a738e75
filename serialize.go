package bloomfilter

import (
	"bytes"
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
// snapshot of a legacy filter is still legacy data.
func (f *BloomFilter) ToBytes() []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.bits() == nil {
		panic(ErrUninitialized)
	}
	return f.bits().appendSnapshot(nil)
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

func (h header) appendTo(dst []byte) []byte {
	return append(dst, h.scheme.ordinal(), byte(h.hashes), byte(h.words>>24), byte(h.words>>16), byte(h.words>>8), byte(h.words))
}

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
	if !ok {
		switch what := identify(data); {
		case what != "":
			return h, errorf(ErrInvalidSnapshot, "these bytes are %s", what)
		case len(data) < headerSize:
			return h, truncatedf("the snapshot is incomplete: %d bytes are too few for the %d-byte header", len(data), headerSize)
		case h.scheme > mitz64:
			return h, errorf(ErrInvalidSnapshot, "not a Guava snapshot: it starts with strategy ordinal %d, and Guava writes 0 or 1", data[0])
		}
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
func parseSnapshot(data []byte, l limit) (s snapshot, err error) {
	if err := checkLimit(l.bytes); err != nil {
		return s, err
	}
	if s.header, err = parseHeader(data, l); err != nil {
		return s, err
	} else if int64(len(data)) < s.size() {
		return s, s.truncated(int64(len(data)))
	}
	s.payload = data[headerSize:s.size()]
	if rest := data[s.size():]; bytes.HasPrefix(rest, []byte(funnelFormat.mark)) {
		s.funnel, err = parseTrailer(rest)
	} else if len(rest) > 0 {
		err = errorf(ErrInvalidSnapshot, "%d trailing bytes follow the %d-byte snapshot; ReadFrom reads one of several", len(rest), s.size())
	}
	return s, err
}

func (s snapshot) bits() *bitArray {
	a := newBitArray(s.scheme, s.words, s.hashes)
	a.setBits, a.funnel = decodeWords(a.words, s.payload), s.funnel
	return a
}

func (s snapshot) decode() *BloomFilter { return newBloomFilter(s.bits()) }

func decodeSnapshot(data []byte, l limit) (*BloomFilter, error) {
	s, err := parseSnapshot(data, l)
	if err != nil {
		return nil, err
	}
	return s.decode(), nil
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
