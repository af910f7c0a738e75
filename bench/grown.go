package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"sync"

	"github.com/bloomfilter/bloomfilter"
)

const ourFixed = "our right-sized BloomFilter"

// grownRows times a ScalableFilter that began with room for 10,000 keys against a
// BloomFilter that was sized in advance. The targets are the most time, as a multiple.
func grownRows(s *suite, size int, putTarget, hitTarget, missTarget float64) {
	type pair struct {
		fixed *bloomfilter.BloomFilter
		grown *bloomfilter.ScalableFilter
	}
	create := func() pair {
		return pair{must(bloomfilter.NewBloomFilter(size, 0.01)), must(bloomfilter.NewScalableFilter(10_000, 0.01))}
	}
	present := sync.OnceValue(func() [][]byte { return randomKeys(size, shortKey, presentSeed) })
	full := sync.OnceValue(func() pair {
		p := create()
		both(func() { must(p.fixed.PutBatch(present())) }, func() { must(p.grown.PutBatch(present())) })
		return p
	})
	name := func(operation string) string { return fmt.Sprintf("grown %s, 10k to %dM", operation, size/million) }
	whole := func(n int, work func()) side { return func() float64 { return timed(n, work) } }

	fills := s.withRounds(max(3, 15*million/size))
	fills.compare(name("put"), ourFixed, 1/putTarget, func() (side, side) {
		keys := present()
		return whole(size, func() {
				f := create().fixed
				for _, key := range keys {
					f.Put(key)
				}
			}), whole(size, func() {
				f := must(bloomfilter.NewScalableFilter(10_000, 0.01))
				for _, key := range keys {
					f.Put(key)
				}
			})
	})
	fills.compare(name("put, batch"), ourFixed, 0, func() (side, side) {
		keys := present()
		return whole(size, func() { must(create().fixed.PutBatch(keys)) }),
			whole(size, func() { must(must(bloomfilter.NewScalableFilter(10_000, 0.01)).PutBatch(keys)) })
	})

	for _, c := range []struct {
		operation string
		target    float64
		keys      func() [][]byte
	}{
		{"hit", hitTarget, func() [][]byte { // of every age, in the order in which they came
			return sample(present(), func(i int) int { return i * (size / million) })
		}},
		{"hit in random order", 0, func() [][]byte {
			random := rand.New(rand.NewPCG(1, 1))
			return sample(present(), func(int) int { return random.IntN(size) })
		}},
		{"miss", missTarget, func() [][]byte { return randomKeys(million, shortKey, absentSeed) }},
	} {
		expect := func(found int) {
			if (c.operation == "miss") != (found < million/80) || c.operation != "miss" && found != million {
				log.Fatalf("%s found %d keys", name(c.operation), found)
			}
		}
		target := 0.0
		if c.target > 0 {
			target = 1 / c.target
		}
		s.compare(name(c.operation), ourFixed, target, func() (side, side) {
			p, keys := full(), c.keys()
			return whole(million, func() { expect(loops(keys).lookup(p.fixed, 0, million)) }), whole(million, func() {
				found := 0
				for _, key := range keys {
					found += one(p.grown.MightContain(key))
				}
				expect(found)
			})
		})
		s.compare(name(c.operation+", batch"), ourFixed, 0, func() (side, side) {
			p, keys, results := full(), c.keys(), make([]bool, million)
			return whole(million, func() { check(p.fixed.MightContainBatch(keys, results)) }),
				whole(million, func() { check(p.grown.MightContainBatch(keys, results)) })
		})
	}
}

// grownBatchRows times a ScalableFilter's batches against its own single calls.
func grownBatchRows(s *suite, size int, rate float64) {
	const singles = "its own single calls"
	present := sync.OnceValue(func() [][]byte { return randomKeys(size, shortKey, presentSeed) })
	create := func() *bloomfilter.ScalableFilter { return must(bloomfilter.NewScalableFilter(10_000, rate)) }
	name := func(operation string) string {
		return fmt.Sprintf("grown batch %s, 10k to %dM at %g", operation, size/million, rate)
	}
	s.withRounds(3).compare(name("put"), singles, 2.5, func() (side, side) {
		keys := present()
		oneByOne := func() {
			f := create()
			for _, key := range keys {
				f.Put(key)
			}
		}
		return func() float64 { return timed(size, oneByOne) },
			func() float64 { return timed(size, func() { must(create().PutBatch(keys)) }) }
	})
	s.compare(name("miss"), singles, 2.5, func() (side, side) {
		f := create()
		must(f.PutBatch(present()))
		keys := randomKeys(million, shortKey, absentSeed)
		results := make([]bool, million)
		oneByOne := func() {
			for i, key := range keys {
				results[i] = f.MightContain(key)
			}
		}
		return func() float64 { return timed(million, oneByOne) },
			func() float64 { return timed(million, func() { check(f.MightContainBatch(keys, results)) }) }
	})
}

// sample copies a million keys, so that reading them costs no cache misses.
func sample(from [][]byte, pick func(i int) int) [][]byte {
	keys := randomKeys(million, shortKey, 0)
	for i, key := range keys {
		copy(key, from[pick(i)])
	}
	return keys
}
