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
	count, err := countKeys(keys)
	if err != nil {
		return 0, err
	}
	if f.summary().scheme == noScheme {
		return 0, ErrUninitialized
	}
	var buffer batch
	for from := 0; from < count; from += batchSize {
		for rest := buffer.hash(keys, from); len(rest) > 0; {
			n := smaller(len(rest), putsPerLock)
			f.mu.Lock()
			changed += f.writable().putAll(rest[:n])
			f.mu.Unlock()
			rest = rest[n:]
		}
	}
	return changed, nil
}

// MightContainBatch sets results[i] to what [BloomFilter.MightContain] says of
// keys[i]. keys is as for [BloomFilter.PutBatch], and results must be at least
// as long.
func (f *BloomFilter) MightContainBatch(keys interface{}, results []bool) error {
	count, err := countKeys(keys)
	if err != nil {
		return err
	}
	if len(results) < count {
		return errorf(ErrInvalidArgument, "%d keys need as many results, and there is room for %d", count, len(results))
	}
	a, _ := f.published.Load().(*bitArray)
	if a == nil {
		if a = f.publish(); a == nil {
			return ErrUninitialized
		}
	}
	var buffer batch
	for from := 0; from < count; from += batchSize {
		a.hasAll(buffer.hash(keys, from), results[from:])
	}
	return nil
}

const (
	// batchSize keys give the processor enough independent loads, even after
	// most have been dropped. A uint8 indexes them.
	batchSize = 256

	// putsPerLock keys take a few microseconds, and their words fit in the cache.
	putsPerLock = 64
)

// A batch is room for the digests of one step through a slice of keys.
type batch [batchSize]digest

// countKeys returns the length of a slice of supported keys.
func countKeys(keys interface{}) (int, error) {
	switch k := keys.(type) {
	case []string:
		return len(k), nil
	case [][]byte:
		return len(k), nil
	case []int:
		return len(k), nil
	case []int32:
		return len(k), nil
	case []uint32:
		return len(k), nil
	case []int64:
		return len(k), nil
	case []uint64:
		return len(k), nil
	case []interface{}:
		for i, key := range k {
			if _, ok := hashKey(key); !ok {
				return 0, errorf(ErrUnsupportedKey, "see index %d of the batch", i)
			}
		}
		return len(k), nil
	}
	return 0, errorf(ErrUnsupportedKey, "a batch is a slice of one of those")
}

// hash hashes up to batchSize keys, starting at keys[from]. countKeys must have
// accepted them.
func (b *batch) hash(keys interface{}, from int) []digest {
	n := 0
	switch k := keys.(type) {
	case []string:
		for k = k[from:]; n < batchSize && n < len(k); n++ {
			b[n] = murmur3(stringBytes(k[n]))
		}
	case [][]byte:
		for k = k[from:]; n < batchSize && n < len(k); n++ {
			b[n] = murmur3(k[n])
		}
	case []int:
		for k = k[from:]; n < batchSize && n < len(k); n++ {
			b[n], _ = hashKey(k[n])
		}
	case []int32:
		for k = k[from:]; n < batchSize && n < len(k); n++ {
			b[n], _ = hashKey(k[n])
		}
	case []uint32:
		for k = k[from:]; n < batchSize && n < len(k); n++ {
			b[n], _ = hashKey(k[n])
		}
	case []int64:
		for k = k[from:]; n < batchSize && n < len(k); n++ {
			b[n], _ = hashKey(k[n])
		}
	case []uint64:
		for k = k[from:]; n < batchSize && n < len(k); n++ {
			b[n], _ = hashKey(k[n])
		}
	case []interface{}:
		for k = k[from:]; n < batchSize && n < len(k); n++ {
			b[n], _ = hashKey(k[n])
		}
	}
	return b[:n]
}

// cachedWords is about the largest filter that stays in the processor's cache.
const cachedWords = 4 << 20 / 8

// putAll puts each digest and counts those that changed a bit.
func (a *bitArray) putAll(digests []digest) (changed int) {
	if len(a.words) > cachedWords {
		var r round
		for i := 0; i < a.hashes; i++ {
			r.fetch(a, digests, i)
		}
	}
	for _, d := range digests {
		if a.put(d) {
			changed++
		}
	}
	return changed
}

// hasAll looks up each digest. It may overwrite them.
func (a *bitArray) hasAll(digests []digest, results []bool) {
	if len(a.words) <= cachedWords {
		for j, d := range digests {
			results[j] = a.has(d)
		}
		return
	}
	// Test one probe of every key at a time, and drop a key at its first clear bit.
	var r round
	var origins [batchSize]uint8
	for j := range digests {
		origins[j], results[j] = uint8(j), false
	}
	for i := 0; i < a.hashes && len(digests) > 0; i++ {
		r.fetch(a, digests, i)
		if r.allSet(len(digests)) {
			continue
		}
		live := 0
		for j, d := range digests {
			digests[live], origins[live] = d, origins[j]
			live += int(getBit(r.words[j], r.probes[j]) & 1)
		}
		digests = digests[:live]
	}
	for _, j := range origins[:len(digests)] {
		results[j] = true
	}
}

// A round is one probe of each key in a batch.
type round struct {
	probes [batchSize]uint64
	words  [batchSize]*uint64
}

// fetch finds each digest's i-th probe and brings its word into the cache. The
// loads have a loop to themselves: the less there is between them, the more
// cache misses are in flight at once.
func (r *round) fetch(a *bitArray, digests []digest, i int) {
	words, reciprocal, s := a.words, a.reciprocal, a.scheme
	probes, selected := r.probes[:len(digests)], r.words[:len(digests)]
	for j, d := range digests {
		probe := s.probe(d, i)
		probes[j], selected[j] = probe, wordAt(words, reciprocal, probe)
	}
	for ; len(selected) >= 4; selected = selected[4:] { // the last few can wait
		atomic.LoadUint64(selected[0])
		atomic.LoadUint64(selected[1])
		atomic.LoadUint64(selected[2])
		atomic.LoadUint64(selected[3])
	}
}

func (r *round) allSet(n int) bool {
	for j, word := range r.words[:n] {
		if !isSet(word, r.probes[j]) {
			return false
		}
	}
	return true
}
