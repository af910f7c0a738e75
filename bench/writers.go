package main

import (
	"fmt"
	"log"
	"runtime"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/bloomfilter/bloomfilter"
)

const mutexPeer = "bits-and-blooms TestAndAdd behind a Mutex"

// split times work on keys, shared among some goroutines.
func split(goroutines int, keys [][]byte, work func(keys [][]byte)) float64 {
	return timed(len(keys), func() {
		var wg sync.WaitGroup
		for g := range goroutines {
			wg.Go(func() { work(keys[g*len(keys)/goroutines : (g+1)*len(keys)/goroutines]) })
		}
		wg.Wait()
	})
}

// testAndAdd times the peer on a filter that others share.
func testAndAdd(goroutines int, keys [][]byte, f *bloom.BloomFilter) float64 {
	var mu sync.Mutex
	return split(goroutines, keys, func(keys [][]byte) {
		for _, key := range keys {
			mu.Lock()
			f.TestAndAdd(key)
			mu.Unlock()
		}
	})
}

func putEach(f *bloomfilter.BloomFilter, keys [][]byte) (added int) {
	for _, key := range keys {
		added += one(f.Put(key))
	}
	return added
}

const eventBatch = 500

func putInBatches(f *bloomfilter.BloomFilter, keys [][]byte) (added int) {
	isNew := make([]bool, eventBatch)
	for batch := range slices.Chunk(keys, eventBatch) {
		check(f.PutIfAbsentBatch(batch, isNew))
		for _, fresh := range isNew[:len(batch)] {
			added += one(fresh)
		}
	}
	return added
}

// writerRows times a million new keys going into an empty filter, or into one that
// holds 50 million.
func writerRows(s *suite, size int) {
	c := cell{size, 0.01, mitz64, shortKind}
	get := sync.OnceValue(c.fill)
	for _, r := range []struct {
		name       string
		goroutines int
		live       bool
		put        func(*bloomfilter.BloomFilter, [][]byte) int
		target     float64
	}{
		{"live put", 1, true, putEach, 0},
		{"live put", 12, true, putEach, 2},
		{"put with no lookups", 12, false, putEach, 2},
		{"PutIfAbsentBatch", 1, false, putInBatches, 3},
		{"PutIfAbsentBatch", 12, false, putInBatches, 3},
		{"live PutIfAbsentBatch", 1, true, putInBatches, 3},
		{"live PutIfAbsentBatch", 12, true, putInBatches, 3},
	} {
		s.compare(fmt.Sprintf("writers: %s, %d goroutines, %v", r.name, r.goroutines, c), mutexPeer, r.target, func() (side, side) {
			keys := randomKeys(million, shortKey, absentSeed)
			newPeer, newOurs := c.peer, c.ours
			if size > million {
				newPeer, newOurs = get().peer.Copy, get().ours.Copy
			}
			return func() float64 { return testAndAdd(r.goroutines, keys, newPeer()) }, func() float64 {
				f := newOurs()
				if r.live {
					f.MightContain(keys[0])
				}
				return split(r.goroutines, keys, func(keys [][]byte) {
					if added := r.put(f, keys); added < len(keys)*9/10 {
						log.Fatalf("%d of %d keys were new", added, len(keys))
					}
				})
			}
		})
	}
}

// smallFilterMemory notes the heap that a filter for 100 keys takes.
func smallFilterMemory(s *suite) {
	if !s.pattern.MatchString("memory") {
		return
	}
	measure := func(create func() any) uint64 {
		filters := make([]any, 100_000)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for i := range filters {
			filters[i] = create()
		}
		runtime.ReadMemStats(&after)
		return (after.TotalAlloc - before.TotalAlloc) / uint64(len(filters))
	}
	ours := measure(func() any { return must(bloomfilter.NewBloomFilter(100, 0.01)) })
	theirs := measure(func() any { return bloom.NewWithEstimates(100, 0.01) })
	s.note("A filter for 100 keys at 1%% takes %d bytes, and bits-and-blooms's takes %d.", ours, theirs)
}
