package bloomfilter

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// buckets is the engine under CuckooFilter and CuckooTable, after Fan and
// others' "Cuckoo Filter: Practically Better Than Bloom". A bucket is one word of
// fingerprints, in which 0 is an empty slot. It has no lock.
type buckets struct {
	// A filter has words, which lookups can load atomically. A table has bytes:
	// bucket i is the end of the 8 at i*stride, in little-endian order, so a
	// 4-byte bucket is the high half of its word.
	words  []uint64
	bytes  []byte
	stride uint64

	mask  uint64 // the bucket count, a power of two, less one
	width FingerprintWidth
	lows  uint64 // the lowest bit of each slot
	highs uint64 // the highest bit of each slot
	ones  uint64 // all bits of a fingerprint

	offset func(fingerprint uint64) uint64

	// stir, unless 0, varies which slot is evicted. yellowstone-grpc's own order
	// repeats every few moves, and can circle while there is room elsewhere.
	stir uint64

	_      cacheLinePad
	count  int
	shared bool // whether words must be stored atomically
}

// An entry is a fingerprint, which is never 0, and the two buckets that may
// hold it. Each of them is the other XOR the fingerprint's offset.
type entry struct{ fingerprint, first, second uint64 }

const maxBuckets = 1 << 32 // offsets have 32 bits

// newBuckets describes size bytes, which must satisfy wholeBuckets. The caller
// supplies words or bytes.
func newBuckets(size int, width FingerprintWidth, offset func(uint64) uint64) buckets {
	b := buckets{
		stride: uint64(width.bucketSize()),
		mask:   uint64(size/width.bucketSize() - 1),
		width:  width,
		ones:   1<<uint(width) - 1,
		offset: offset,
	}
	for slot := 0; slot < width.slots(); slot++ {
		b.lows |= 1 << b.shift(uint64(slot))
	}
	b.highs = b.lows << uint(width-1)
	return b
}

// shift returns the bit at which a slot starts in its word.
func (b *buckets) shift(slot uint64) uint8 { return uint8(64 - 8*b.stride + slot*uint64(b.width)) }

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
	n := max(1, math.Ceil(float64(capacity)/(load*float64(width.slots()))))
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
	x &= b.ones
	if x == emptySlot {
		return 1
	}
	return x
}

func (b *buckets) load(i uint64) uint64 {
	if b.words != nil {
		return b.words[i]
	}
	return binary.LittleEndian.Uint64(b.window(i))
}

func (b *buckets) store(i, bucket uint64) {
	if b.words != nil {
		storeWord(&b.words[i], bucket, b.shared)
	} else {
		binary.LittleEndian.PutUint64(b.window(i), bucket)
	}
}

func (b *buckets) window(i uint64) []byte {
	i *= b.stride
	return b.bytes[i : i+8 : i+8]
}

// matches compares all slots at once. The result is 0 if none holds value.
// Otherwise its lowest set bit is the highest bit of the first slot that does.
func (b *buckets) matches(bucket, value uint64) uint64 {
	x := bucket ^ value*b.lows
	return (x - b.lows) &^ x & b.highs
}

// either reports whether one of two buckets has a fingerprint, with no branch between them.
func (b *buckets) either(first, second, fingerprint uint64) bool {
	return b.matches(first, fingerprint)|b.matches(second, fingerprint) != 0
}

// inSlot returns the fingerprint moved to the first slot in matches, or 0 if
// there is none.
func (b *buckets) inSlot(matches, fingerprint uint64) uint64 {
	return matches & -matches >> (uint(b.width-1) & 63) * fingerprint
}

// choose finds the first slot that holds value, in the first bucket if it can.
// It returns the matches in each bucket, of which one at most is not 0. The
// processor could not predict which, so this compiles to no branch.
func (b *buckets) choose(first, second, value uint64) (inFirst, inSecond uint64) {
	inFirst = b.matches(first, value)
	inSecond = b.matches(second, value)
	if inFirst != 0 {
		inSecond = 0
	}
	return inFirst, inSecond
}

// recount sets count from the data.
func (b *buckets) recount() {
	belowHighs := b.highs - b.lows
	b.count = 0
	for i := uint64(0); i <= b.mask; i++ {
		bucket := b.load(i)
		// This sum carries into a slot's highest bit if any of its other bits is set.
		carried := bucket&belowHighs + belowHighs
		b.count += bits.OnesCount64((carried | bucket) & b.highs)
	}
}

func (b *buckets) stats() Stats {
	if b.stride == 0 {
		return Stats{}
	}
	s := Stats{Bytes: int64((b.mask + 1) * b.stride), HashFunctions: 2, ApproximateCount: int64(b.count), Layers: 1}
	s.Bits = 8 * s.Bytes
	s.SetBits = s.ApproximateCount * int64(b.width)
	s.FillRatio = float64(s.SetBits) / float64(s.Bits)
	s.EstimatedFPP = s.FillRatio * b.width.MaxFPP()
	return s
}

const (
	maxKicks = 500 // as in yellowstone-grpc

	// A search visits up to searchSize buckets, and so all of a small filter's.
	searchSize = 2048
)

// makeRoom stores an entry whose buckets are full, by moving others to their
// other bucket. After ErrFull every byte is as it was.
func (b *buckets) makeRoom(e entry) error {
	stored := b.insertByEvicting(e)
	if !stored {
		stored = b.insertBySearching(e)
	}
	if !stored {
		return ErrFull
	}
	b.count++
	return nil
}

// insertByEvicting evicts in yellowstone-grpc's order, so that the bytes match for
// as long as that order succeeds. If it finds no empty slot it undoes every move.
func (b *buckets) insertByEvicting(e entry) bool {
	var shifts [maxKicks]uint8
	lastSlot := uint64(b.width.slots() - 1)
	i := e.first
	bucket := b.load(i)
	carried := e.fingerprint
	for n := range shifts {
		variation := uint64(n*n) * b.stir >> 62
		shifts[n] = b.shift((uint64(n) + carried + variation) & lastSlot)
		bucket, carried = b.swap(bucket, shifts[n], carried)
		b.store(i, bucket)
		i = b.other(i, carried)
		bucket = b.load(i)
		if empty := b.matches(bucket, emptySlot); empty != 0 {
			b.store(i, bucket|b.inSlot(empty, carried))
			return true
		}
	}
	for n := maxKicks - 1; n >= 0; n-- {
		i = b.other(i, carried)
		carried = b.exchange(i, shifts[n], carried)
	}
	return false
}

// A hop is a bucket that a search has reached, by moving the fingerprint at shift
// out of its parent's bucket.
type hop struct {
	bucket uint32
	parent int16 // noParent for the entry's own buckets
	shift  uint8
}

const noParent = -1

// A hopQueue holds each bucket that a search has reached, in order.
type hopQueue struct {
	hops  [searchSize]hop
	count int
	seen  [searchSize]uint8 // a bit for each bucket's low bits, so a large filter may pass over one
}

func (q *hopQueue) add(bucket uint64, parent int, shift uint8) {
	flags := &q.seen[bucket/8%searchSize]
	flag := uint8(1) << (bucket % 8)
	if *flags&flag != 0 || q.count == searchSize {
		return
	}
	*flags |= flag
	q.hops[q.count] = hop{uint32(bucket), int16(parent), shift}
	q.count++
}

// insertBySearching looks breadth first for a chain of moves that ends in an empty slot.
func (b *buckets) insertBySearching(e entry) bool {
	var q hopQueue
	q.add(e.first, noParent, 0)
	q.add(e.second, noParent, 0)
	for n := 0; n < q.count; n++ {
		i := uint64(q.hops[n].bucket)
		bucket := b.load(i)
		for slot := 0; slot < b.width.slots(); slot++ {
			shift := b.shift(uint64(slot))
			fingerprint := bucket >> shift & b.ones
			if fingerprint == emptySlot {
				b.moveAlong(&q, q.hops[n], shift, e.fingerprint)
				return true
			}
			q.add(b.other(i, fingerprint), n, shift)
		}
	}
	return false
}

// moveAlong moves each fingerprint of a chain into the gap ahead of it, starting
// with the gap in h's bucket. The new fingerprint takes the last gap.
func (b *buckets) moveAlong(q *hopQueue, h hop, gap uint8, fingerprint uint64) {
	for h.parent != noParent {
		parent := q.hops[h.parent]
		moved := b.exchange(uint64(parent.bucket), h.shift, emptySlot)
		b.exchange(uint64(h.bucket), gap, moved)
		gap = h.shift
		h = parent
	}
	b.exchange(uint64(h.bucket), gap, fingerprint)
}

// other returns the bucket, besides i, that may hold a fingerprint.
func (b *buckets) other(i, fingerprint uint64) uint64 { return (i ^ b.offset(fingerprint)) & b.mask }

// swap exchanges a fingerprint with the slot that starts at bit shift.
func (b *buckets) swap(bucket uint64, shift uint8, fingerprint uint64) (changed, evicted uint64) {
	evicted = bucket >> (shift & 63) & b.ones
	return bucket ^ (evicted^fingerprint)<<(shift&63), evicted
}

// exchange is swap on the stored bucket i.
func (b *buckets) exchange(i uint64, shift uint8, fingerprint uint64) (evicted uint64) {
	bucket, evicted := b.swap(b.load(i), shift, fingerprint)
	b.store(i, bucket)
	return evicted
}

const emptySlot = 0
