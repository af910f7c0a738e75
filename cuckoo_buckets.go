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
	ones  uint64 // all bits of the first slot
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
	b.highs, b.ones = b.lows<<uint(width-1), 1<<uint(width)-1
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
	if x &= b.ones; x == 0 {
		return 1
	}
	return x
}

func (b *buckets) load(i uint64) uint64 {
	if b.width == Fingerprint8 {
		return uint64(binary.LittleEndian.Uint32(b.data[4*i : 4*i+4 : 4*i+4]))
	}
	return binary.LittleEndian.Uint64(b.data[8*i : 8*i+8 : 8*i+8])
}

func (b *buckets) store(i, bucket uint64) {
	if b.width == Fingerprint8 {
		binary.LittleEndian.PutUint32(b.data[4*i:4*i+4:4*i+4], uint32(bucket))
	} else {
		binary.LittleEndian.PutUint64(b.data[8*i:8*i+8:8*i+8], bucket)
	}
}

// matches compares all slots at once. The result is 0 if none holds value.
// Otherwise its lowest set bit is the highest bit of the first slot that does.
func (b *buckets) matches(bucket, value uint64) uint64 {
	x := bucket ^ value*b.lows
	return (x - b.lows) &^ x & b.highs
}

// holds is 0 unless bucket i has the fingerprint. A lookup ORs the results for
// both buckets, with no branch between them.
func (b *buckets) holds(i, fingerprint uint64) uint64 { return b.matches(b.load(i), fingerprint) }

// inSlot returns the fingerprint moved to the first slot in matches, or 0 if
// there is none.
func (b *buckets) inSlot(matches, fingerprint uint64) uint64 {
	return matches & -matches >> (uint(b.width-1) & 63) * fingerprint
}

// flip XORs the fingerprint into the first slot that holds value, in the first
// bucket if it can, and adds change to the count.
func (b *buckets) flip(e entry, value uint64, change int) bool {
	first, second := b.load(e.first), b.load(e.second)
	inFirst, inSecond := b.matches(first, value), b.matches(second, value)
	if inFirst|inSecond == 0 {
		return false
	}
	// Which bucket it is cannot be predicted, so this selects without a branch.
	i := e.first
	if inFirst == 0 {
		i, first, inFirst = e.second, second, inSecond
	}
	b.store(i, first^b.inSlot(inFirst, e.fingerprint))
	b.count += change
	return true
}

// place stores an entry if one of its buckets has an empty slot. If not, evict can.
func (b *buckets) place(e entry) bool { return b.flip(e, 0, +1) }

func (b *buckets) delete(e entry) bool { return b.flip(e, e.fingerprint, -1) }

// evict stores an entry by moving others to their other bucket. If that finds
// no empty slot it undoes every move, so that nothing is lost.
func (b *buckets) evict(e entry) error {
	var shifts [maxKicks]uint8
	i, bucket, carried, lastSlot := e.first, b.load(e.first), e.fingerprint, uint64(b.width.slots()-1)
	for n := range shifts {
		slot := (uint64(n) + carried + uint64(n*n)*b.stir>>62) & lastSlot
		shifts[n] = uint8(slot) * uint8(b.width)
		bucket, carried = b.swap(bucket, shifts[n], carried)
		b.store(i, bucket)
		i = (i ^ b.offset(carried)) & b.mask
		bucket = b.load(i)
		if empty := b.matches(bucket, 0); empty != 0 {
			b.store(i, bucket|b.inSlot(empty, carried))
			b.count++
			return nil
		}
	}
	for n := maxKicks - 1; n >= 0; n-- {
		i = (i ^ b.offset(carried)) & b.mask
		bucket, carried = b.swap(b.load(i), shifts[n], carried)
		b.store(i, bucket)
	}
	return ErrFull
}

// swap exchanges a fingerprint with the slot that starts at bit shift.
func (b *buckets) swap(bucket uint64, shift uint8, fingerprint uint64) (changed, evicted uint64) {
	evicted = bucket >> (shift & 63) & b.ones
	return bucket ^ (evicted^fingerprint)<<(shift&63), evicted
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
