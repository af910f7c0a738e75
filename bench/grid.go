package main

import (
	"fmt"
	"log"
	"math"
	"sync"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/bloomfilter/bloomfilter"
)

const bitsAndBlooms = "bits-and-blooms"

// A cell is one point of the grid.
type cell struct {
	size     int
	rate     float64
	strategy bloomfilter.Strategy
	kind     keyKind
}

var (
	mitz64 bloomfilter.Strategy = &bloomfilter.Murur128Mitz64{}
	mitz32 bloomfilter.Strategy = &bloomfilter.Murur128Mitz32{}

	// standard is the cell that most targets are set for.
	standard = cell{million, 0.01, mitz64, shortKind}
)

func (c cell) String() string {
	name := fmt.Sprintf("%s at %g, %s", map[int]string{1000: "1k", million: "1M", 50 * million: "50M"}[c.size], c.rate, c.kind.name)
	if c.strategy == mitz32 {
		name += ", mitz32"
	}
	return name
}

func (c cell) ours() *bloomfilter.BloomFilter {
	return must(bloomfilter.NewBloomFilterWithStrategyAndLimit(c.size, c.rate, c.strategy, math.MaxInt))
}

func (c cell) peer() *bloom.BloomFilter { return bloom.NewWithEstimates(uint(c.size), c.rate) }

// sample is the number of keys that one round uses.
func (c cell) sample() int { return min(max(c.size, 200_000), million) }

// filled is a cell's two filters at their planned size, and keys to ask about.
type filled struct {
	ours            *bloomfilter.BloomFilter
	peer            *bloom.BloomFilter
	present, absent keySet
}

func (c cell) fill() filled {
	f := filled{c.ours(), c.peer(), c.kind.make(c.sample(), presentSeed), c.kind.make(c.sample(), absentSeed)}
	f.present.put(f.ours, 0, min(c.size, million))
	f.present.peerPut(f.peer, 0, min(c.size, million))
	for seed := 1; seed < c.size/million; seed++ {
		keys := randomKeys(million, shortKey, byte(seed))
		both(func() { must(f.ours.PutBatch(keys)) }, func() { byteSet(keys).peerPut(f.peer, 0, million) })
	}
	return f
}

func both(a, b func()) {
	var wg sync.WaitGroup
	wg.Go(func() {
		a()
	})
	b()
	wg.Wait()
}

// rows times a cell's puts, hits and misses.
func (c cell) rows(s *suite, putTarget, hitTarget, missTarget float64) {
	get, n := sync.OnceValue(c.fill), c.sample()
	held := min(c.size, n)
	s.compare("put, "+c.String(), bitsAndBlooms, putTarget, func() (side, side) {
		f := get()
		// A round fills new filters, or adds to a copy of one that is too large for that.
		newPeer, newOurs := c.peer, c.ours
		if c.size > n {
			newPeer, newOurs = f.peer.Copy, f.ours.Copy
		}
		return putSide(n, held, newPeer, f.absent.peerPut), putSide(n, held, newOurs, f.absent.put)
	})
	s.compare("hit, "+c.String(), bitsAndBlooms, hitTarget, func() (side, side) {
		f := get()
		return lookupSide(n, held, 1, 1, f.peer, f.present.peerLookup), lookupSide(n, held, 1, 1, f.ours, f.present.lookup)
	})
	s.compare("miss, "+c.String(), bitsAndBlooms, missTarget, func() (side, side) {
		f, most := get(), 1.5*c.rate+1e-4
		return lookupSide(n, n, 0, most, f.peer, f.absent.peerLookup), lookupSide(n, n, 0, most, f.ours, f.absent.lookup)
	})
}

func putSide[F any](n, each int, create func() F, put func(F, int, int)) side {
	return func() float64 {
		filters := make([]F, n/each)
		for i := range filters {
			filters[i] = create()
		}
		return timed(n, func() {
			for i, f := range filters {
				put(f, i*each, (i+1)*each)
			}
		})
	}
}

// lookupSide asks about the first distinct keys until it has made n lookups. It
// stops the benchmark if the share of positives shows that the answers are wrong.
func lookupSide[F any](n, distinct int, least, most float64, f F, lookup func(F, int, int) int) side {
	return func() float64 {
		found := 0
		ns := timed(n, func() {
			for range n / distinct {
				found += lookup(f, 0, distinct)
			}
		})
		if share := float64(found) / float64(n); share < least || share > most {
			log.Fatalf("%T found %d of %d keys", f, found, n)
		}
		return ns
	}
}

// gridRows crosses sizes with rates and strategies, and then with kinds of key.
func gridRows(s *suite) {
	for _, size := range []int{1000, million, 50 * million} {
		for _, rate := range []float64{0.03, 0.01, 1e-6} {
			for _, strategy := range []bloomfilter.Strategy{mitz64, mitz32} {
				if size == 1000 || rate != standard.rate || strategy != mitz64 { // the others have targets
					cell{size, rate, strategy, shortKind}.rows(s, 0, 0, 0)
				}
			}
		}
	}
	for _, size := range []int{1000, million} {
		for _, kind := range otherKinds {
			cell{size, standard.rate, mitz64, kind}.rows(s, 0, 0, 0)
		}
	}
}
