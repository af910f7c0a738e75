package bloomfilter

import "sync/atomic"

// uncachedBits are a filter that is too large for the processor's cache. A batch
// takes them one probe at a time, for all its keys, so that the misses overlap.
type uncachedBits struct {
	header
	array   []uint64 // of a BloomFilter,
	payload []byte   // or else of a View
}

// loadedProbes has one probe of each key in a batch. The probe's bit is bit
// shifts[i] % 64 of values[i].
type loadedProbes struct{ shifts, values [batchSize]uint64 }

// hasAll drops each key at its first clear bit. It overwrites the digests.
func (u uncachedBits) hasAll(digests []Digest, results []bool) {
	var loaded loadedProbes
	var places [batchSize]uint8 // of the remaining digests in results
	for j := range digests {
		places[j] = uint8(j)
		results[j] = false
	}
	for i := 0; i < u.hashes && len(digests) > 0; i++ {
		u.load(&loaded, digests, i)
		kept := 0
		for j, d := range digests {
			digests[kept] = d
			places[kept] = places[j]
			kept += int(loaded.values[j] >> (loaded.shifts[j] & 63) & 1)
		}
		digests = digests[:kept]
	}
	for _, place := range places[:len(digests)] {
		results[place] = true
	}
}

// load reads each digest's i-th probe. The loads have a loop to themselves: the
// less there is between them, the more cache misses are in flight at once.
func (u uncachedBits) load(into *loadedProbes, digests []Digest, i int) {
	words := uint64(u.words)
	reciprocal := reciprocalOf(u.words)
	shifts := into.shifts[:len(digests)]
	values := into.values[:len(digests)] // which first hold the indexes to load
	for j, d := range digests {
		shifts[j] = u.scheme.probes(d).at(i)
		values[j] = wordIndex(shifts[j], words, reciprocal)
	}
	if array := u.array; array != nil {
		for j, index := range values {
			values[j] = atomic.LoadUint64(&array[index])
		}
		return
	}
	for j, index := range values {
		values[j] = byteIndex(index, shifts[j])
		shifts[j] &= 7
	}
	payload := u.payload
	for j, index := range values {
		values[j] = uint64(payload[index])
	}
}
