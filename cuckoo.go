package bloomfilter

import (
	"math/bits"
	"sync"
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
// It is safe for concurrent use. On the zero value, Insert returns
// [ErrUninitialized], and MightContain, Delete and ToBytes panic with it.
type CuckooFilter struct {
	seed    uint64
	sip     sipState
	offsets *offsetTable // nil if offsets are computed each time

	mu      sync.RWMutex
	buckets buckets // only data's contents and count change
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
	return newCuckooFilter(size, seed, algorithm, limit{maxBytes, "NewCuckooFilterWithHash"})
}

// CuckooFromBytes reads the data, hash_seed and hash_algorithm of a
// yellowstone-grpc CuckooFilter message, up to [DefaultMaxSerializedSize] bytes.
// Empty data is one empty bucket. It keeps no reference to data.
func CuckooFromBytes(data []byte, seed uint64, algorithm CuckooHash) (*CuckooFilter, error) {
	return CuckooFromBytesWithLimit(data, seed, algorithm, DefaultMaxSerializedSize)
}

// CuckooFromBytesWithLimit is [CuckooFromBytes] with a limit of maxBytes.
func CuckooFromBytesWithLimit(data []byte, seed uint64, algorithm CuckooHash, maxBytes int) (*CuckooFilter, error) {
	size := len(data)
	if size == 0 {
		size = Fingerprint16.bucketSize()
	}
	if !wholeBuckets(size, Fingerprint16) {
		return nil, errorf(ErrInvalidSnapshot, "%d bytes are not a power-of-two number of whole 8-byte buckets, up to 2^32", size)
	}
	f, err := newCuckooFilter(int64(size), seed, algorithm, limit{maxBytes, "CuckooFromBytesWithLimit"})
	if err != nil {
		return nil, err
	}
	copy(f.buckets.data, data)
	f.buckets.recount()
	return f, nil
}

func newCuckooFilter(size int64, seed uint64, algorithm CuckooHash, l limit) (*CuckooFilter, error) {
	if algorithm != SipHash {
		return nil, errorf(ErrInvalidArgument, "unknown cuckoo hash algorithm %d; the only one is SipHash, 0", algorithm)
	}
	if err := l.check(size); err != nil {
		return nil, err
	}
	f := &CuckooFilter{seed: seed, sip: newSipState(seed, bits.RotateLeft64(seed, 32))}
	f.buckets = newBuckets(make([]byte, size), Fingerprint16, f.offset)
	switch {
	case seed == DefaultCuckooSeed:
		defaultOffsets.Do(func() { defaultOffsets.table = f.tabulate() })
		f.offsets = defaultOffsets.table
	case size >= 1<<20:
		f.offsets = f.tabulate()
	}
	return f, nil
}

// Insert stores key, even if it is there already. If there is no room it
// returns [ErrFull] and changes nothing. A key's two buckets have room for
// eight copies of it, or four in the rare case that they are the same bucket.
func (f *CuckooFilter) Insert(key []byte) (err error) {
	if f.buckets.data == nil {
		return ErrUninitialized
	}
	e := f.entry(key)
	f.mu.Lock()
	if !f.buckets.place(e) {
		err = f.buckets.evict(e)
	}
	f.mu.Unlock()
	return err
}

// MightContain reports whether key may be stored. False is certain; true is not.
func (f *CuckooFilter) MightContain(key []byte) bool {
	e := f.entry(key)
	f.mu.RLock()
	found := f.buckets.holds(e.first, e.fingerprint)|f.buckets.holds(e.second, e.fingerprint) != 0
	f.mu.RUnlock()
	return found
}

// Delete removes one copy of key, and reports whether it found one.
//
// Delete only a key that was inserted. Any other key may share a stored key's
// fingerprint, and deleting it then loses that key.
func (f *CuckooFilter) Delete(key []byte) bool {
	e := f.entry(key)
	f.mu.Lock()
	found := f.buckets.delete(e)
	f.mu.Unlock()
	return found
}

// ToBytes returns the data of a yellowstone-grpc CuckooFilter message.
func (f *CuckooFilter) ToBytes() []byte {
	if f.buckets.data == nil {
		panic(ErrUninitialized)
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	return append([]byte(nil), f.buckets.data...)
}

// Stats describes the filter.
func (f *CuckooFilter) Stats() Stats {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.buckets.stats()
}

// Count returns the number of keys stored, counting each copy.
func (f *CuckooFilter) Count() int { return int(f.Stats().ApproximateCount) }

// Load returns the share of slots in use. Inserts start to fail at about 0.95.
func (f *CuckooFilter) Load() float64 { return f.Stats().FillRatio }

// BucketCount returns the number of buckets, each of four 16-bit fingerprints.
func (f *CuckooFilter) BucketCount() int { return len(f.buckets.data) / Fingerprint16.bucketSize() }

// Seed returns the hash seed.
func (f *CuckooFilter) Seed() uint64 { return f.seed }

// Algorithm returns the hash algorithm.
func (f *CuckooFilter) Algorithm() CuckooHash { return SipHash }

func (f *CuckooFilter) entry(key []byte) entry {
	if f.buckets.data == nil {
		panic(ErrUninitialized)
	}
	hash := f.sip.sum(key, true) // Rust's Hash puts a slice's length first
	fingerprint := f.buckets.fingerprint(hash >> 32)
	return f.buckets.entry(hash, fingerprint, f.offset(fingerprint))
}

// An offsetTable saves a second SipHash on every operation. At 256 KiB it is
// worth having when many filters share it, or beside a larger filter.
type offsetTable [1 << 16]uint32

var defaultOffsets struct {
	sync.Once
	table *offsetTable
}

func (f *CuckooFilter) offset(fingerprint uint64) uint64 {
	if f.offsets != nil {
		return uint64(f.offsets[uint16(fingerprint)])
	}
	return f.hashOffset(fingerprint)
}

func (f *CuckooFilter) hashOffset(fingerprint uint64) uint64 {
	data := [2]byte{byte(fingerprint), byte(fingerprint >> 8)}
	return f.sip.sum(data[:], false)
}

func (f *CuckooFilter) tabulate() *offsetTable {
	table := new(offsetTable)
	for fingerprint := range table {
		table[fingerprint] = uint32(f.hashOffset(uint64(fingerprint)))
	}
	return table
}
