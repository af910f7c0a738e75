package bloomfilter

import (
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"math/bits"
	"sync"
	"sync/atomic"
)

// DefaultCuckooSeed is yellowstone-grpc's default hash seed.
const DefaultCuckooSeed uint64 = 0x796c6c7773746e21

// A CuckooHash is the hash_algorithm of yellowstone-grpc's CuckooFilter message.
type CuckooHash int32

// SipHash is SipHash-2-4, the only algorithm so far.
const SipHash CuckooHash = 0

// A CuckooFilter is a set that answers "certainly not" or "maybe" and can
// delete keys, with the same bytes as yellowstone-grpc's filter. Its
// false-positive rate is about 0.012% when it is full.
//
// It is safe for concurrent use, and lookups seldom take the lock. The zero value
// is only a target for unmarshalling: otherwise it returns [ErrUninitialized],
// or panics with that error where the method has no error result.
type CuckooFilter struct {
	guard[cuckoo]
}

// A cuckoo is a CuckooFilter without its guard.
type cuckoo struct {
	seed    uint64
	sip     sipState
	offsets *offsetTable // nil if offsets are computed each time

	// moves changes whenever a lookup could have overlooked a fingerprint. It is
	// odd while a fingerprint is out of both its buckets.
	moves atomic.Uint32

	buckets buckets
}

// NewCuckooFilter returns an empty filter that is at most 95% full with
// capacity keys, and takes at most [DefaultMaxSerializedSize] bytes.
func NewCuckooFilter(capacity int) (*CuckooFilter, error) {
	return NewCuckooFilterWithSeed(capacity, DefaultCuckooSeed)
}

// NewCuckooFilterWithSeed is [NewCuckooFilter] with a choice of hash seed.
func NewCuckooFilterWithSeed(capacity int, seed uint64) (*CuckooFilter, error) {
	return NewCuckooFilterWithHash(capacity, seed, SipHash, DefaultMaxSerializedSize)
}

// NewCuckooFilterWithHash is [NewCuckooFilter] with a choice of seed, algorithm
// and size limit.
func NewCuckooFilterWithHash(capacity int, seed uint64, algorithm CuckooHash, maxBytes int) (*CuckooFilter, error) {
	size, err := bucketBytes(capacity, 0.95, Fingerprint16)
	if err != nil {
		return nil, err
	}
	return wrapCuckoo(newCuckoo(size, seed, algorithm, limit{maxBytes, "NewCuckooFilterWithHash"}))
}

// CuckooFromBytes reads the data, hash_seed and hash_algorithm of a
// yellowstone-grpc CuckooFilter message, up to [DefaultMaxSerializedSize] bytes.
// Empty data is one empty bucket. It keeps no reference to data.
func CuckooFromBytes(data []byte, seed uint64, algorithm CuckooHash) (*CuckooFilter, error) {
	return CuckooFromBytesWithLimit(data, seed, algorithm, DefaultMaxSerializedSize)
}

// CuckooFromBytesWithLimit is [CuckooFromBytes] with a limit of maxBytes.
func CuckooFromBytesWithLimit(data []byte, seed uint64, algorithm CuckooHash, maxBytes int) (*CuckooFilter, error) {
	return wrapCuckoo(decodeCuckoo(data, seed, algorithm, limit{maxBytes, "CuckooFromBytesWithLimit"}))
}

func wrapCuckoo(c *cuckoo, err error) (*CuckooFilter, error) {
	if err != nil {
		return nil, err
	}
	f := new(CuckooFilter)
	f.contents.Store(c)
	return f, nil
}

func decodeCuckoo(data []byte, seed uint64, algorithm CuckooHash, l limit) (*cuckoo, error) {
	if len(data) == 0 {
		data = make([]byte, 8)
	}
	if !wholeBuckets(len(data), Fingerprint16) {
		return nil, errorf(ErrInvalidSnapshot, "%d bytes are not a power-of-two number of whole 8-byte buckets, up to 2^32", len(data))
	}
	c, err := newCuckoo(int64(len(data)), seed, algorithm, l)
	if err != nil {
		return nil, err
	}
	for i := range c.buckets.words {
		c.buckets.words[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	c.buckets.recount()
	return c, nil
}

func newCuckoo(size int64, seed uint64, algorithm CuckooHash, l limit) (*cuckoo, error) {
	if algorithm != SipHash {
		return nil, errorf(ErrInvalidArgument, "unknown cuckoo hash algorithm %d; the only one is SipHash, 0", algorithm)
	}
	if err := l.check(size); err != nil {
		return nil, err
	}
	c := &cuckoo{seed: seed, sip: sipForSeed(seed)}
	c.buckets = newBuckets(int(size), Fingerprint16, c.offset)
	c.buckets.words = make([]uint64, size/8)
	switch {
	case seed == DefaultCuckooSeed:
		c.offsets = defaultOffsets()
	case size >= 1<<20:
		c.offsets = c.sip.tabulateOffsets()
	}
	return c, nil
}

// Insert stores key, even if it is there already. If there is no room it
// returns [ErrFull] and changes nothing. A key's two buckets have room for
// eight copies of it, or four in the rare case that they are the same bucket.
func (f *CuckooFilter) Insert(key []byte) (err error) {
	c := f.state()
	if c == nil {
		return ErrUninitialized
	}
	e := c.entry(key)
	f.mu.Lock()
	c.buckets.shared = f.isShared()
	stored := c.toggleSlot(e, emptySlot)
	if stored {
		c.buckets.count++
	} else {
		c.moves.Add(1)
		err = c.buckets.makeRoom(e)
		c.moves.Add(1)
	}
	f.mu.Unlock()
	return err
}

// MightContain reports whether key may be stored. False is certain; true is not.
func (f *CuckooFilter) MightContain(key []byte) bool {
	c := f.state()
	e := c.entry(key)
	f.share(&f.mu)
	movesBefore := c.moves.Load()
	if c.has(e) {
		return true
	}
	if c.stillSince(movesBefore) {
		return false
	}
	f.mu.Lock()
	found := c.has(e)
	f.mu.Unlock()
	return found
}

// stillSince reports whether every fingerprint has stayed in its bucket since
// moves had the given value.
func (c *cuckoo) stillSince(moves uint32) bool {
	return moves%2 == 0 && c.moves.Load() == moves
}

func (c *cuckoo) has(e entry) bool {
	b := &c.buckets
	first := atomic.LoadUint64(&b.words[e.first])
	second := atomic.LoadUint64(&b.words[e.second])
	return b.either(first, second, e.fingerprint)
}

// toggleSlot finds a slot in an entry's buckets that holds value, and XORs the
// fingerprint into it. That fills an empty slot, and empties one that holds the
// fingerprint. It reports whether there was such a slot. The caller holds the lock.
func (c *cuckoo) toggleSlot(e entry, value uint64) bool {
	b := &c.buckets
	inFirst, inSecond := b.choose(b.words[e.first], b.words[e.second], value)
	if inFirst|inSecond == 0 {
		return false
	}
	i := e.first
	if inFirst == 0 {
		i = e.second
	}
	b.store(i, b.words[i]^b.inSlot(inFirst|inSecond, e.fingerprint))
	return true
}

// Delete removes one copy of key, and reports whether it found one.
//
// Delete only a key that was inserted. Any other key may share a stored key's
// fingerprint, and deleting it then loses that key.
func (f *CuckooFilter) Delete(key []byte) bool {
	c := f.state()
	e := c.entry(key)
	f.mu.Lock()
	c.buckets.shared = f.isShared()
	if c.buckets.shared {
		// If another key has the same fingerprint, this may delete that key's copy and
		// leave ours in the other bucket. To a lookup of that key, it has then moved.
		c.moves.Add(2)
	}
	found := c.toggleSlot(e, e.fingerprint)
	if found {
		c.buckets.count--
	}
	f.mu.Unlock()
	return found
}

// Stats describes the filter. It is all zeros for the zero value.
func (f *CuckooFilter) Stats() Stats {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state() == nil {
		return Stats{}
	}
	return f.state().buckets.stats()
}

// Count returns the number of keys stored, counting each copy.
func (f *CuckooFilter) Count() int { return int(f.Stats().ApproximateCount) }

// Load returns the share of slots in use. Inserts start to fail above 0.95.
func (f *CuckooFilter) Load() float64 { return f.Stats().FillRatio }

// BucketCount returns the number of buckets, each of four 16-bit fingerprints.
func (f *CuckooFilter) BucketCount() int { return int(f.Stats().Bytes / 8) }

// Seed returns the hash seed.
func (f *CuckooFilter) Seed() uint64 {
	if c := f.state(); c != nil {
		return c.seed
	}
	return 0
}

// Algorithm returns the hash algorithm.
func (f *CuckooFilter) Algorithm() CuckooHash { return SipHash }

func (c *cuckoo) entry(key []byte) entry {
	if c == nil {
		panic(ErrUninitialized)
	}
	hash := c.sip.sum(key, true) // Rust's Hash puts a slice's length first
	fingerprint := c.buckets.fingerprint(hash >> 32)
	return c.buckets.entry(hash, fingerprint, c.offset(fingerprint))
}

// An offsetTable saves a second SipHash on every operation. At 256 KiB it is
// worth having when many filters share it, or beside a larger filter.
type offsetTable [1 << 16]uint32

var defaultOffsets = sync.OnceValue(sipForSeed(DefaultCuckooSeed).tabulateOffsets)

func sipForSeed(seed uint64) sipState { return newSipState(seed, bits.RotateLeft64(seed, 32)) }

func (c *cuckoo) offset(fingerprint uint64) uint64 {
	if c.offsets != nil {
		return uint64(c.offsets[uint16(fingerprint)])
	}
	return c.sip.hashOffset(fingerprint)
}

func (s *sipState) hashOffset(fingerprint uint64) uint64 {
	var data [2]byte
	binary.LittleEndian.PutUint16(data[:], uint16(fingerprint))
	return s.sum(data[:], false)
}

func (s sipState) tabulateOffsets() *offsetTable {
	table := new(offsetTable)
	for fingerprint := range table {
		table[fingerprint] = uint32(s.hashOffset(uint64(fingerprint)))
	}
	return table
}

// ToBytes returns the data of a yellowstone-grpc CuckooFilter message. That
// leaves out the seed, which MarshalBinary keeps.
func (f *CuckooFilter) ToBytes() []byte {
	c := f.state()
	if c == nil {
		panic(ErrUninitialized)
	}
	data := make([]byte, 8*len(c.buckets.words))
	f.encode(c, data)
	return data
}

// encode holds the lock throughout, since an insert can move a fingerprint
// from a bucket that is yet to be read into one that has been.
func (f *CuckooFilter) encode(c *cuckoo, dst []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, bucket := range c.buckets.words {
		binary.LittleEndian.PutUint64(dst[8*i:], bucket)
	}
}

// MarshalBinary returns the filter's versioned, checksummed saved form.
func (f *CuckooFilter) MarshalBinary() ([]byte, error) {
	c := f.state()
	if c == nil {
		return nil, ErrUninitialized
	}
	size := 8 * len(c.buckets.words)
	var e encoder
	e.openEnvelope(cuckooFormat, 16+int64(size))
	e.numbers(int64(SipHash), int64(c.seed))
	f.encode(c, e.room(size))
	e.seal()
	return e.appended(nil)
}

// WriteTo writes what MarshalBinary returns, for [WriteFile].
func (f *CuckooFilter) WriteTo(w io.Writer) (int64, error) {
	data, err := f.MarshalBinary()
	e := encoder{w: w, buffer: data, err: err}
	return e.end()
}

// UnmarshalBinary replaces the filter, its seed included, with a saved one of
// any size. After an error the filter is as it was.
func (f *CuckooFilter) UnmarshalBinary(data []byte) error {
	c, _ := readEnvelope(data, cuckooFormat)
	algorithm := c.number(8)
	seed := c.number(8)
	buckets := c.take(uint64(c.remaining()))
	if algorithm != uint64(SipHash) || len(buckets) == 0 {
		c.invalid("the filter has no buckets, or an unknown hash algorithm")
	}
	if c.err != nil {
		return c.err
	}
	restored, err := decodeCuckoo(buckets, seed, SipHash, unlimited)
	if err != nil {
		return err
	}
	f.replace(restored)
	return nil
}

// MarshalText returns the saved form in standard, padded base64.
func (f *CuckooFilter) MarshalText() ([]byte, error) { return appendText(nil, f) }

// UnmarshalText is [CuckooFilter.UnmarshalBinary] for base64.
func (f *CuckooFilter) UnmarshalText(text []byte) error { return unmarshalText(text, f) }

// String returns one line of the filter's statistics.
func (f *CuckooFilter) String() string { return describe("CuckooFilter", f.Stats()) }

// Format prints what String returns, whatever the verb.
func (f *CuckooFilter) Format(s fmt.State, _ rune) { io.WriteString(s, f.String()) }

// LogValue logs what String returns.
func (f *CuckooFilter) LogValue() slog.Value { return logLine(f) }
