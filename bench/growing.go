package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/bloomfilter/bloomfilter"
	boom "github.com/tylertreat/BoomFilters"
)

// each is a side that times one call for each key. Both sides of a row that
// uses it pay for the indirect call.
func each(keys [][]byte, call func(key []byte) bool) side {
	return func() float64 {
		return timed(len(keys), func() { kept.number = share(keys, call) })
	}
}

func share(keys [][]byte, call func(key []byte) bool) float64 {
	found := 0
	for _, key := range keys {
		if call(key) {
			found++
		}
	}
	return float64(found) / float64(len(keys))
}

func growingRows(s *suite) {
	const start, rate, boomName = 10_000, 0.01, "BoomFilters"
	present, absent := randomKeys(million, shortKey, presentSeed), randomKeys(million, shortKey, absentSeed)

	// One fill of the peer takes seconds, so a round adds the next share of the keys.
	peer, ours := boom.NewScalableBloomFilter(start, rate, 0.8), must(bloomfilter.NewScalableFilter(start, rate))
	grow := func(put func([]byte) bool) side {
		rest, step := present, million/(s.rounds+1)+1
		return func() float64 {
			keys := rest[:min(step, len(rest))]
			rest = rest[len(keys):]
			return each(keys, put)()
		}
	}
	s.compare("scalable put, 10k growing to 1M", boomName, 20, func() (side, side) {
		return grow(peer.TestAndAdd), grow(func(key []byte) bool { return ours.Put(key) })
	})
	s.compare("scalable put once lookups have begun, 10k growing to 1M", boomName, 0, func() (side, side) {
		f := must(bloomfilter.NewScalableFilter(start, rate))
		f.MightContain(present[0])
		return grow(boom.NewScalableBloomFilter(start, rate, 0.8).TestAndAdd), grow(func(key []byte) bool { return f.Put(key) })
	})
	scalable := sync.OnceValue(func() *bloomfilter.ScalableFilter {
		share(present, func(key []byte) bool { return ours.Put(key) })
		return ours
	})
	grown := sync.OnceValue(func() *boom.ScalableBloomFilter {
		if !peer.Test(present[million-1]) {
			share(present, peer.TestAndAdd)
		}
		s.notes = append(s.notes, fmt.Sprintf("Grown to 1M keys at a requested 1%%, the measured false-positive rate is %.2f%% for BoomFilters and %.2f%% for ScalableFilter.",
			100*share(absent[:200_000], peer.Test), 100*share(absent, func(key []byte) bool { return scalable().MightContain(key) })))
		return peer
	})
	fixed := sync.OnceValue(func() *bloomfilter.BloomFilter { return standard.fill().ours })
	rotating := func() *bloomfilter.RotatingFilter {
		clock := time.Now().Add(-90 * time.Minute)
		f := must(bloomfilter.NewRotatingFilter(million, rate, time.Hour, bloomfilter.WithClock(func() time.Time { return clock })))
		share(randomKeys(million, shortKey, 1), func(key []byte) bool { return f.Put(key) })
		clock = time.Now()
		share(present, func(key []byte) bool { return f.Put(key) })
		restored := new(bloomfilter.RotatingFilter) // on the system clock, with both generations full
		check(restored.UnmarshalBinary(must(f.MarshalBinary())))
		return restored
	}

	for name, keys := range map[string][][]byte{"hit": present, "miss": absent} {
		s.compare("scalable "+name+", 1M", boomName, 20, func() (side, side) {
			var spread [][]byte
			for i := 0; i < million; i += 50 {
				spread = append(spread, keys[i])
			}
			f := scalable()
			return each(spread, grown().Test), each(keys, func(key []byte) bool { return f.MightContain(key) })
		})
		s.compare("rotating "+name+", 1M a window, less the clock", ourFixed, 1.0/3, func() (side, side) {
			plain, f, since := fixed(), rotating(), time.Now()
			lookups, clock := each(keys, func(key []byte) bool { return f.MightContain(key) }), each(keys, func([]byte) bool { return time.Since(since) > 0 })
			return each(keys, func(key []byte) bool { return plain.MightContain(key) }), func() float64 { return lookups() - clock() }
		})
	}
	againstFixed := func(name string, target float64, operation func() func([]byte) bool) {
		s.compare(name, ourFixed, target, func() (side, side) {
			plain := fixed()
			return each(absent, func(key []byte) bool { return plain.MightContain(key) }), each(absent, operation())
		})
	}
	againstFixed("verified miss against a plain one, 1M", 0, func() func([]byte) bool {
		f := must(bloomfilter.NewVerifiedFilter(fixed(), func(context.Context, any) (bool, error) { return false, nil }))
		return func(key []byte) bool { return must(f.Contains(context.Background(), key)) }
	})
	s.compare("rotating put, 1M a window", ourFixed, 0, func() (side, side) {
		return func() float64 {
				f := standard.ours()
				return each(present, func(key []byte) bool { return f.Put(key) })()
			}, func() float64 {
				f := must(bloomfilter.NewRotatingFilter(million, rate, time.Hour))
				return each(present, func(key []byte) bool { return f.Put(key) })()
			}
	})
	s.compare("rotating PutIfAbsent, 1M a window", "our RotatingFilter's Put", 0, func() (side, side) {
		return func() float64 {
				f := must(bloomfilter.NewRotatingFilter(million, rate, time.Hour))
				return each(present, func(key []byte) bool { return f.Put(key) })()
			}, func() float64 {
				f := must(bloomfilter.NewRotatingFilter(million, rate, time.Hour))
				return each(present, func(key []byte) bool { return f.PutIfAbsent(key) })()
			}
	})
	s.compare("scalable save and load, 1M", boomName, 0, func() (side, side) {
		return repeated(3, func() { check(boom.NewDefaultScalableBloomFilter(rate).GobDecode(must(grown().GobEncode()))) }),
			repeated(3, func() { check(new(bloomfilter.ScalableFilter).UnmarshalBinary(must(scalable().MarshalBinary()))) })
	})
}
