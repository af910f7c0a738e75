package main

import (
	"log"
	"sync"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/bloomfilter/bloomfilter"
)

// livePuts times puts into a filter that has been queried, and that holds the keys or not.
func livePuts(goroutines int, keys [][]byte, held bool) side {
	return func() float64 {
		f := standard.ours()
		if held {
			must(f.PutBatch(keys))
		}
		f.MightContain(keys[0])
		return split(goroutines, keys, func(keys [][]byte) {
			added := putEach(f, keys)
			if held != (added == 0) {
				log.Fatalf("%d of %d puts returned true", added, len(keys))
			}
		})
	}
}

// liveRows times a filter that drops repeats, as a service uses it.
func liveRows(s *suite) {
	keys := sync.OnceValue(func() [][]byte { return randomKeys(million, shortKey, presentSeed) })
	for _, r := range []struct {
		name       string
		goroutines int
		held       bool
		target     float64
	}{
		{"live put of a held key", 1, true, 3.5},
		{"live put of a held key, two goroutines", 2, true, 8},
		{"live put of a new key", 1, false, 1.5},
		{"live put of a new key, two goroutines", 2, false, 0},
	} {
		s.compare(r.name+", "+standard.String(), mutexPeer, r.target, func() (side, side) {
			return func() float64 {

				f := bloom.NewWithEstimates(million, standard.rate)
				if r.held {
					byteSet(keys()).peerPut(f, 0, million)
				}
				return testAndAdd(r.goroutines, keys(), f)
			}, livePuts(r.goroutines, keys(), r.held)
		})
	}
	s.compare("CuckooFilter lookups, two goroutines, 900k keys of 32 bytes", "the same from one", 1.5, func() (side, side) {
		present := randomKeys(900_000, 32, presentSeed)
		f := must(bloomfilter.NewCuckooFilter(len(present)))
		for _, key := range present[:len(present)/2] {
			check(f.Insert(key))
		}
		lookups := func(keys [][]byte) {
			for _, key := range keys {
				f.MightContain(key)
			}
		}
		return func() float64 { return split(1, present, lookups) }, func() float64 { return split(2, present, lookups) }
	})
}
