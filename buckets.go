package bloomfilter

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// buckets is the engine under CuckooFilter and CuckooTable, after Fan and
// others' "Cuckoo Filter: Practically Better Than Bloom". A bucket is one
// little-endian word of fingerprints, in which 0 is an empty slot. It has no lock.
type buckets struct {
	data  []byte
	mask  uint64 // the bucket count, a power of two, less one
	width FingerprintWidth
	lows  uint64 // the lowest bit of each slot
	highs uint64 // the highest bit of each slot
	count int

	offset func(fingerprint uint64) uint64

	// stir, unless 0, varies which slot is evicted. yellowstone-grpc's own order
	// repeats every few moves, and can circle while there is room elsewhere.
	stir uint64
}

// An entry is a fingerprint, which is never 0, and the two buckets that may
// hold it. Each of them is the other XOR the fingerprint's offset.
type entry struct{ fingerprint, first, second uint64 }

const (
	maxBuckets = 1 << 32 // offsets have 32 bits
	maxKicks   = 500     // as in yellowstone-grpc
)

// newBuckets adopts data, whose length must satisfy wholeBuckets.
func newBuckets(data []byte, width FingerprintWidth, offset func(uint64) uint64) buckets {
	b := buckets{data: data, mask: uint64(len(data)/width.bucketSize() - 1), width: width, offset: offset}
	for slot := 0; slot < width.slots(); slot++ {
		b.lows = b.lows<<uint(width) | 1
	}
	b.highs = b.lows << uint(width-1)
	return b
}

// wholeBuckets reports whether size bytes are a power-of-two number of buckets.
func wholeBuckets(size int, width FingerprintWidth) bool {
	n := int64(size / width.bucketSize())
	return n >= 1 && n <= maxBuckets && n&(n-1) == 0 && size%width.bucketSize() == 0
}

// bucketBytes returns the size of the fewest buckets that hold capacity
// entries at the given load.
func bucketBytes(capacity int, load float64, width FingerprintWidth) (int64, error) {
	if capacity < 0 {
		return 0, errorf(ErrInvalidArgument, "capacity is %d, and must not be negative", capacity)
	}
	n := math.Max(1, math.Ceil(float64(capacity)/(load*float64(width.slots()))))
	if n > maxBuckets {
		return 0, errorf(ErrTooLarge, "a capacity of %d needs more than 2^32 buckets; split the keys", capacity)
	}
	return int64(width.bucketSize()) << uint(bits.Len64(uint64(n)-1)), nil
}

func (b *buckets) entry(hash, fingerprint, offset uint64) entry {
	return entry{fingerprint, hash & b.mask, (hash ^ offset) & b.mask}
}

// fingerprint keeps a slot's worth of x's low bits, and replaces 0 with 1.
func (b *buckets) fingerprint(x uint64) uint64 {
	if x &= b.slotMask(); x == 0 {
		return 1
	}
	return x
}

func (b *buckets) slotMask() uint64 { return 1<<(uint(b.width)&63) - 1 }

func (b *buckets) load(i uint64) uint64 {
	if b.width == Fingerprint8 {
		return uint64(binary.LittleEndian.Uint32(b.data[4*i : 4*i+4]))
	}
	return binary.LittleEndian.Uint64(b.data[8*i : 8*i+8])
}

func (b *buckets) store(i, bucket uint64) {
	if b.width == Fingerprint8 {
		binary.LittleEndian.PutUint32(b.data[4*i:4*i+4], uint32(bucket))
	} else {
		binary.LittleEndian.PutUint64(b.data[8*i:8*i+8], bucket)
	}
}

// matches compares all slots at once. The result is 0 if none holds value.
// Otherwise its lowest set bit is the highest bit of the first slot that does.
func (b *buckets) matches(bucket, value uint64) uint64 {
	x := bucket ^ value*b.lows
	return (x - b.lows) &^ x & b.highs
}

func (b *buckets) contains(e entry) bool {
	return b.matches(b.load(e.first), e.fingerprint)|b.matches(b.load(e.second), e.fingerprint) != 0
}

// flip XORs the fingerprint into the first slot that holds value, in the first
// bucket if it can. That fills a slot if value is 0, and empties one if it is
// the fingerprint.
func (b *buckets) flip(e entry, value uint64) bool {
	i, bucket, other := e.first, b.load(e.first), b.load(e.second)
	found, foundInOther := b.matches(bucket, value), b.matches(other, value)
	if found == 0 {
		i, bucket, found = e.second, other, foundInOther
	}
	if found == 0 {
		return false
	}
	b.store(i, bucket^(found&-found)>>(uint(b.width-1)&63)*e.fingerprint)
	return true
}

func (b *buckets) insert(e entry) error {
	if !b.flip(e, 0) && !b.evict(e) {
		return ErrFull
	}
	b.count++
	return nil
}

func (b *buckets) delete(e entry) bool {
	if !b.flip(e, e.fingerprint) {
		return false
	}
	b.count--
	return true
}

// evict makes room for an entry by moving others to their other bucket.
// If that finds no empty slot it undoes every move, so that nothing is lost.
func (b *buckets) evict(e entry) bool {
	var slots [maxKicks]uint8
	i, carried, lastSlot := e.first, e.fingerprint, uint64(b.width.slots()-1)
	for n := range slots {
		slots[n] = uint8((uint64(n) + carried + uint64(n*n)*b.stir>>62) & lastSlot)
		carried = b.swap(i, slots[n], carried)
		i = (i ^ b.offset(carried)) & b.mask
		if b.flip(entry{carried, i, i}, 0) {
			return true
		}
	}
	for n := maxKicks - 1; n >= 0; n-- {
		i = (i ^ b.offset(carried)) & b.mask
		carried = b.swap(i, slots[n], carried)
	}
	return false
}

func (b *buckets) swap(i uint64, slot uint8, fingerprint uint64) (old uint64) {
	bucket, shift := b.load(i), uint(slot)*uint(b.width)&63
	old = bucket >> shift & b.slotMask()
	b.store(i, bucket^(old^fingerprint)<<shift)
	return old
}

// recount sets count from the data.
func (b *buckets) recount() {
	b.count = 0
	for i, rest := uint64(0), b.highs-b.lows; i <= b.mask; i++ {
		// Adding all ones below each slot's top bit carries into it unless they are zero.
		bucket := b.load(i)
		b.count += bits.OnesCount64((bucket&rest + rest | bucket) & b.highs)
	}
}

func (b *buckets) stats() Stats {
	if b.data == nil {
		return Stats{}
	}
	s := Stats{Bytes: int64(len(b.data)), HashFunctions: 2, ApproximateCount: int64(b.count), Layers: 1}
	s.Bits, s.SetBits = 8*s.Bytes, s.ApproximateCount*int64(b.width)
	s.FillRatio = float64(s.SetBits) / float64(s.Bits)
	s.EstimatedFPP = s.FillRatio * b.width.MaxFPP()
	return s
}
