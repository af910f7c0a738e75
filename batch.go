package bloomfilter

import "sync/atomic"

// PutBatch puts each key of a slice, in order, and returns the number for which
// [BloomFilter.Put] would have returned true. On a filter larger than the
// processor's cache it is faster than a loop, because its cache misses overlap.
//
// keys is a slice of any supported key type, or a []interface{} of them.
// Anything else gives [ErrUnsupportedKey] and changes nothing. The lock is
// released every few dozen keys, so a snapshot may hold part of a batch.
func (f *BloomFilter) PutBatch(keys interface{}) (changed int, err error) {
	if f.bits() == nil {
		return 0, ErrUninitialized
	}
	b, err := newBatch(keys, f.bits().funnel)
	if err != nil {
		return 0, err
	}
	var room [putsPerLock]Digest
	for from := 0; from < b.count; from += len(room) {
		digests := b.hash(room[:], from)
		f.mu.Lock()
		changed += f.bits().putAll(digests, f.isShared())
		f.mu.Unlock()
	}
	return changed, nil
}

// MightContainBatch sets results[i] to what [BloomFilter.MightContain] says of
// keys[i]. keys is as for [BloomFilter.PutBatch], and results must be at least
// as long.
func (f *BloomFilter) MightContainBatch(keys interface{}, results []bool) error {
	a := f.bits()
	if a == nil {
		return ErrUninitialized
	}
	b, err := newLookupBatch(keys, a.funnel, results)
	if err != nil {
		return err
	}
	f.share()
	var room step
	for from := 0; from < b.count; from += batchSize {
		a.hasAll(b.hash(room[:], from), results[from:])
	}
	return nil
}

// cachedWords is about the largest filter that stays in the processor's cache.
const cachedWords = 4 << 20 / 8

// putAll puts each digest and counts those that changed a bit.
func (a *bitArray) putAll(digests []Digest, shared bool) (changed int) {
	if len(a.words) > cachedWords {
		var r round
		for i := 0; i < a.hashes; i++ {
			r.fetch(source{header: a.header(), words: a.words}, digests, i)
		}
	}
	for _, d := range digests {
		if !(shared && a.has(d)) && a.put(d, shared) {
			changed++
		}
	}
	return changed
}

// hasAll looks up each digest. It may overwrite them.
func (a *bitArray) hasAll(digests []Digest, results []bool) {
	if len(a.words) <= cachedWords {
		for j, d := range digests {
			results[j] = a.has(d)
		}
		return
	}
	sift(source{header: a.header(), words: a.words}, digests, results)
}

// A source is a large filter's words, or a view's bytes.
type source struct {
	header
	words []uint64
	bytes []byte
}

// sift tests one probe of every key at a time, and drops a key at its first
// clear bit. It overwrites the digests.
func sift(s source, digests []Digest, results []bool) {
	var r round
	var origins [batchSize]uint8
	for j := range digests {
		origins[j], results[j] = uint8(j), false
	}
	for i := 0; i < s.hashes && len(digests) > 0; i++ {
		r.fetch(s, digests, i)
		live := 0
		for j, d := range digests {
			digests[live], origins[live] = d, origins[j]
			live += int(r.words[j] >> (r.probes[j] & 63) & 1)
		}
		digests = digests[:live]
	}
	for _, j := range origins[:len(digests)] {
		results[j] = true
	}
}

// A round is one probe of each key in a batch, and the word that it selects. For
// a view those are a bit of a byte, and the byte.
type round struct{ probes, words [batchSize]uint64 }

// fetch loads the word of each digest's i-th probe. The loads have a loop to
// themselves: the less there is between them, the more cache misses are in
// flight at once.
func (r *round) fetch(s source, digests []Digest, i int) {
	size := uint64(s.header.words)
	reciprocal, probes, selected := reciprocalOf(size), r.probes[:len(digests)], r.words[:len(digests)]
	for j, d := range digests {
		probes[j] = s.scheme.probe(d, i)
		selected[j] = wordIndex(probes[j], size, reciprocal)
	}
	if words := s.words; words != nil {
		for j, index := range selected {
			selected[j] = atomic.LoadUint64(&words[index])
		}
		return
	}
	for j, index := range selected {
		selected[j], probes[j] = byteIndex(index, probes[j]), probes[j]&7
	}
	bytes := s.bytes
	for j, index := range selected {
		selected[j] = uint64(bytes[index])
	}
}
