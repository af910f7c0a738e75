package bloomfilter

const (
	maxKicks = 500 // as in yellowstone-grpc

	// A search visits up to searchSize buckets, and so all of a small filter's.
	searchSize = 2048
)

// makeRoom stores an entry whose buckets are full, by moving others to their
// other bucket. After ErrFull every byte is as it was.
func (b *buckets) makeRoom(e entry) error {
	if !b.walk(e) && !b.search(e) {
		return ErrFull
	}
	b.count++
	return nil
}

// walk evicts in yellowstone-grpc's order, so that the bytes match for as long
// as that order succeeds. If it finds no empty slot it undoes every move.
func (b *buckets) walk(e entry) bool {
	var shifts [maxKicks]uint8
	i, bucket, carried, lastSlot := e.first, b.load(e.first), e.fingerprint, uint64(b.width.slots()-1)
	for n := range shifts {
		shifts[n] = b.shift((uint64(n) + carried + uint64(n*n)*b.stir>>62) & lastSlot)
		bucket, carried = b.swap(bucket, shifts[n], carried)
		b.store(i, bucket)
		i = b.other(i, carried)
		bucket = b.load(i)
		if empty := b.matches(bucket, 0); empty != 0 {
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

// search looks breadth first for a chain of moves that ends in an empty slot.
func (b *buckets) search(e entry) bool {
	// A hop reaches a bucket by moving the fingerprint at shift in an earlier hop's bucket.
	type hop struct {
		bucket uint32
		from   int16 // -1 for the entry's own buckets
		shift  uint8
	}
	var hops [searchSize]hop
	var seen [searchSize]uint8 // by low bits, so a large filter may pass over a bucket
	count := 0
	reach := func(i uint64, from int, shift uint8) {
		if flags, flag := &seen[i/8%searchSize], uint8(1)<<(i%8); *flags&flag == 0 && count < searchSize {
			*flags |= flag
			hops[count] = hop{uint32(i), int16(from), shift}
			count++
		}
	}
	reach(e.first, -1, 0)
	reach(e.second, -1, 0)
	for n := 0; n < count; n++ {
		h := hops[n]
		bucket := b.load(uint64(h.bucket))
		for slot := 0; slot < b.width.slots(); slot++ {
			shift := b.shift(uint64(slot))
			if fingerprint := bucket >> shift & b.ones; fingerprint != 0 {
				reach(b.other(uint64(h.bucket), fingerprint), n, shift)
				continue
			}
			// Move each fingerprint of the chain into the gap ahead of it.
			for ; h.from >= 0; h, shift = hops[h.from], h.shift {
				b.exchange(uint64(h.bucket), shift, b.exchange(uint64(hops[h.from].bucket), h.shift, 0))
			}
			b.exchange(uint64(h.bucket), shift, e.fingerprint)
			return true
		}
	}
	return false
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
