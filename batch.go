package bloomfilter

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
		digests := buffer.hash(keys, from)
		f.mu.Lock()
		changed += f.writable().putAll(digests)
		f.mu.Unlock()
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

// batchSize keys give the processor enough independent loads, and hold the
// lock for a few microseconds.
const batchSize = 64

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
		var discard [batchSize]uint64
		for i := 0; i < a.hashes; i++ {
			a.gather(digests, i, &discard) // into the cache
		}
	}
	for _, d := range digests {
		if a.put(d) {
			changed++
		}
	}
	return changed
}

// hasAll tests one probe of every digest at a time, and drops a key at its
// first clear bit. It overwrites digests.
func (a *bitArray) hasAll(digests []digest, results []bool) {
	var origins [batchSize]uint8
	var found [batchSize]uint64
	for j := range digests {
		origins[j], results[j] = uint8(j), false
	}
	for i := 0; i < a.hashes && len(digests) > 0; i++ {
		if a.gather(digests, i, &found) {
			continue
		}
		live := 0
		for j, d := range digests {
			digests[live], origins[live] = d, origins[j]
			live += int(found[j] & 1)
		}
		digests = digests[:live]
	}
	for _, j := range origins[:len(digests)] {
		results[j] = true
	}
}

// gather reads probe i of every digest, and reports whether all were set. It
// finds every word first, so that the loads follow each other closely and many
// cache misses are in flight at once.
func (a *bitArray) gather(digests []digest, i int, found *[batchSize]uint64) bool {
	words, r, s := a.words, a.reciprocal, a.scheme
	all := uint64(1)
	for j, d := range digests {
		found[j] = getBit(words, r, s.probe(d, i))
		all &= found[j]
	}
	return all != 0
}
