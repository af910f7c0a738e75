package main

import (
	"fmt"
	"log"

	"github.com/cespare/xxhash/v2"
	"github.com/dchest/siphash"
	cuckoo "github.com/panmari/cuckoofilter"
	"github.com/bloomfilter/bloomfilter"
)

type cuckooOperation int

const (
	insert cuckooOperation = iota
	hit
	miss
	remove
)

// A cuckooLoop does one operation on each key, and counts those that succeed.
// Each calls its library directly, so that no indirect call is timed.
type cuckooLoop func(op cuckooOperation, keys [][]byte) (done int)

func peerLoop(n int) cuckooLoop {
	f := cuckoo.NewFilter(uint(n))
	return func(op cuckooOperation, keys [][]byte) (done int) {
		for _, key := range keys {
			switch op {
			case insert:
				done += one(f.Insert(key))
			case remove:
				done += one(f.Delete(key))
			default:
				done += one(f.Lookup(key))
			}
		}
		return done
	}
}

func filterLoop(n int) cuckooLoop {
	f := must(bloomfilter.NewCuckooFilter(n))
	return func(op cuckooOperation, keys [][]byte) (done int) {
		for _, key := range keys {
			switch op {
			case insert:
				done += one(f.Insert(key) == nil)
			case remove:
				done += one(f.Delete(key))
			default:
				done += one(f.MightContain(key))
			}
		}
		return done
	}
}

// tableLoop's table has as many slots as the peer's.
func tableLoop(n int) cuckooLoop {
	width := bloomfilter.Fingerprint16
	t := must(bloomfilter.NewCuckooTable(make([]byte, must(width.ExactTableSize(n))), width))
	return func(op cuckooOperation, keys [][]byte) (done int) {
		for _, key := range keys {
			switch h := xxhash.Sum64(key); op {
			case insert:
				done += one(t.Insert(h, uint32(h>>32)) == nil)
			case remove:
				done += one(t.Delete(h, uint32(h>>32)) == nil)
			default:
				found, _ := t.MightContain(h, uint32(h>>32))
				done += one(found)
			}
		}
		return done
	}
}

func one(succeeded bool) int {
	if succeeded {
		return 1
	}
	return 0
}

// cuckooSide times one operation on tables of n keys, over 900,000 keys in all.
func cuckooSide(create func(int) cuckooLoop, op cuckooOperation, n int) side {
	const total = 900_000
	present, absent := randomKeys(total, 32, presentSeed), randomKeys(total, 32, absentSeed)
	return func() (ns float64) {
		for from := 0; from+n <= total; from += n {
			loop, keys := create(n), present[from:from+n]
			if op != insert {
				loop(insert, keys)
			}
			if op == miss {
				keys = absent[from : from+n]
			}
			var done int
			ns += timed(total/n*n, func() { done = loop(op, keys) })
			if (done > n/2) == (op == miss) {
				log.Fatalf("operation %d succeeded for %d of %d keys", op, done, n)
			}
		}
		return ns
	}
}

const inL1 = 7000 // keys in a 16 KiB table, at the same load as the large one

func hashSide(length int, hash func([]byte) uint64) side {
	keys := randomKeys(inL1, length, presentSeed)
	return func() float64 {
		return timed(100*inL1, func() {
			for range 100 {
				for _, key := range keys {
					hash(key)
				}
			}
		})
	}
}

func cuckooRows(s *suite) {
	for _, n := range []int{inL1, 900_000} {
		for op, name := range []string{"insert", "hit", "miss", "delete"} {
			op, name := cuckooOperation(op), fmt.Sprintf("%s, %dk keys of 32 bytes", name, n/1000)
			s.compare("CuckooTable "+name, "panmari", [...]float64{2, 2, 1.5, 2}[op], func() (side, side) {
				return cuckooSide(peerLoop, op, n), cuckooSide(tableLoop, op, n)
			})
			s.compare("CuckooFilter "+name, "panmari, with no lock or SipHash", 0, func() (side, side) {
				return cuckooSide(peerLoop, op, n), cuckooSide(filterLoop, op, n)
			})
		}
	}
	s.compare("CuckooFilter hit against its hash, 7k keys of 32 bytes", "dchest/siphash on 40 bytes", 0.5, func() (side, side) {
		return hashSide(40, func(key []byte) uint64 { return siphash.Hash(1, 2, key) }), cuckooSide(filterLoop, hit, inL1)
	})
	s.compare("CuckooTable hit against its hash, 7k keys of 32 bytes", "xxhash alone", 0, func() (side, side) {
		return hashSide(32, xxhash.Sum64), cuckooSide(tableLoop, hit, inL1)
	})
	s.compare("CuckooFilter save and load, 900k keys", "panmari, with no lock or SipHash", 0, func() (side, side) {
		peer, ours := cuckoo.NewFilter(900_000), must(bloomfilter.NewCuckooFilter(900_000))
		for _, key := range randomKeys(900_000, 32, presentSeed) {
			peer.Insert(key)
			check(ours.Insert(key))
		}
		return repeated(5, func() { must(cuckoo.Decode(peer.Encode())) }),
			repeated(5, func() { must(bloomfilter.CuckooFromBytes(ours.ToBytes(), ours.Seed(), ours.Algorithm())) })
	})
}
