package main

import (
	"sync"
	"sync/atomic"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/bloomfilter/bloomfilter"
)

const lockedPeer = "bits-and-blooms behind an RWMutex"

// shared is a filter that several goroutines may use.
type shared interface {
	// run handles each key: every putEvery-th is put, and the rest looked up.
	run(keys [][]byte, putEvery int)
}

const onlyPuts, onlyLookups = 1, 2 * million

type sharedOurs struct{ *bloomfilter.BloomFilter }

func (f sharedOurs) run(keys [][]byte, putEvery int) {
	left := putEvery
	for _, key := range keys {
		if left--; left == 0 {
			left = putEvery
			f.Put(key)
		} else {
			f.MightContain(key)
		}
	}
}

type sharedPeer struct {
	sync.RWMutex
	filter *bloom.BloomFilter
}

func (f *sharedPeer) run(keys [][]byte, putEvery int) {
	left := putEvery
	for _, key := range keys {
		if left--; left == 0 {
			left = putEvery
			f.Lock()
			f.filter.Add(key)
			f.Unlock()
		} else {
			f.RLock()
			f.filter.Test(key)
			f.RUnlock()
		}
	}
}

func targetRows(s *suite) {
	standard.rows(s, 2, 2.5, 3)
	cell{50 * million, 0.01, mitz64, shortKind}.rows(s, 0, 1.5, 2)
	cell{50 * million, 0.01, mitz64, batchKind}.rows(s, 3, 3, 4.5)

	// Each round gets a new filter that holds the first prefill keys and has been queried.
	sharedRow := func(name string, target float64, prefill int, work func(f shared, keys [][]byte) float64) {
		s.compare(name+", "+standard.String(), lockedPeer, target, func() (side, side) {
			keys := randomKeys(million, shortKey, presentSeed)
			round := func(f shared) float64 {
				f.run(keys[:prefill], onlyPuts)
				f.run(keys[:1], onlyLookups)
				return work(f, keys)
			}
			return func() float64 { return round(&sharedPeer{filter: standard.peer()}) },
				func() float64 { return round(sharedOurs{standard.ours()}) }
		})
	}
	inTwo := func(putEvery int) func(shared, [][]byte) float64 {
		return func(f shared, keys [][]byte) float64 {
			return timed(million, func() {
				both(func() { f.run(keys[:million/2], putEvery) }, func() { f.run(keys[million/2:], putEvery) })
			})
		}
	}
	sharedRow("put once lookups have begun", 2, 0, func(f shared, keys [][]byte) float64 {
		return timed(million, func() { f.run(keys, onlyPuts) })
	})
	sharedRow("put beside a querying goroutine", 2, 0, func(f shared, keys [][]byte) (ns float64) {
		var done atomic.Bool
		both(func() {
			for i := 0; !done.Load(); i = (i + 1000) % million {
				f.run(keys[i:i+1000], onlyLookups)
			}
		}, func() {
			ns = timed(million/4, func() { f.run(keys[:million/4], onlyPuts) })
			done.Store(true)
		})
		return ns
	})
	sharedRow("two goroutines, all lookups", 6, million, inTwo(onlyLookups))
	sharedRow("two goroutines, 10% puts", 2, million/2, inTwo(10))
	sharedRow("two goroutines, all puts", 0, 0, inTwo(onlyPuts))
}
