package main

import (
	"fmt"
	"sync"
	"uuid"

	"github.com/bloomfilter/bloomfilter"
)

type (
	userID int64
	email  string
)

func toUUID(key []byte) uuid.UUID { return uuid.UUID(key) }

func digestLoops[K any](funnel bloomfilter.Funnel[K]) func([]K) keySet {
	return func(keys []K) (set keySet) {
		set.put = func(f *bloomfilter.BloomFilter, from, to int) {
			for _, key := range keys[from:to] {
				f.Put(funnel.Digest(key))
			}
		}
		set.lookup = func(f *bloomfilter.BloomFilter, from, to int) (found int) {
			for _, key := range keys[from:to] {
				if f.MightContain(funnel.Digest(key)) {
					found++
				}
			}
			return found
		}
		return set
	}
}

// formRows times the other ways to give a key against the plain key of the same bytes.
func formRows(s *suite) {
	long, str := convertedKind("int64", 8, integer[int64], loops), convertedKind("string", shortKey, text, loops)
	utf8, toArray := bloomfilter.StringFunnel(bloomfilter.UTF8), func(key []byte) [16]byte { return [16]byte(key) }
	custom := func(n int64, sink *bloomfilter.Sink) { sink.PutLong(n) }
	for _, r := range []struct {
		kind, plain keyKind
		target      float64
	}{
		{convertedKind("Typed with LongFunnel", 8, integer[int64], typedLoops(bloomfilter.LongFunnel)), long, 0.85},
		{convertedKind("Typed with StringFunnel", shortKey, text, typedLoops(utf8)), str, 0.85},
		{convertedKind("Typed with UUIDFunnel", shortKey, toArray, typedLoops(bloomfilter.UUIDFunnel)), shortKind, 0.85},
		{convertedKind("Typed with a custom funnel", 8, integer[int64], typedLoops(custom)), long, 0},
		{convertedKind("Digest with LongFunnel", 8, integer[int64], digestLoops(bloomfilter.LongFunnel)), long, 0.85},
		{convertedKind("Digest with StringFunnel", shortKey, text, digestLoops(utf8)), str, 0.85},
		{convertedKind("a named int64", 8, func(key []byte) userID { return userID(integer[int64](key)) }, loops), long, 0.75},
		{convertedKind("a named string", shortKey, func(key []byte) email { return email(key) }, loops), str, 0.75},
		{convertedKind("[16]byte", shortKey, toArray, loops), shortKind, 0.75},
		{convertedKind("a named [16]byte", shortKey, toUUID, loops), shortKind, 0.75},
	} {
		s.compare("key form: put, "+r.kind.name, "our plain call", r.target, func() (side, side) {
			put := func(k keyKind) side {
				return putSide(million, million, standard.ours, k.make(million, presentSeed).put)
			}
			return put(r.plain), put(r.kind)
		})
		s.compare("key form: hit, "+r.kind.name, "our plain call", r.target, func() (side, side) {
			hit := func(k keyKind) side {
				f, keys := standard.ours(), k.make(million, presentSeed)
				keys.put(f, 0, million)
				return lookupSide(million, million, 1, 1, f, keys.lookup)
			}
			return hit(r.plain), hit(r.kind)
		})
	}
}

// viewRows times a View against the BloomFilter of the same bytes.
func viewRows(s *suite) {
	for _, c := range []cell{standard, {million, 0.01, mitz32, shortKind}, {50 * million, 0.01, mitz64, shortKind}} {
		get := sync.OnceValues(func() (*bloomfilter.BloomFilter, *bloomfilter.View) {
			f := c.ours()
			for seed := range c.size / million {
				must(f.PutBatch(randomKeys(million, shortKey, byte(seed))))
			}
			return f, must(bloomfilter.NewView(f.ToBytes()))
		})
		for name, seed := range map[string]byte{"hit": presentSeed, "miss": absentSeed} {
			least, most := float64(one(name == "hit")), max(float64(one(name == "hit")), 0.015)
			s.compare("View "+name+", "+c.String(), "our BloomFilter", 1/1.15, func() (side, side) {
				f, view := get()
				keys := randomKeys(million, shortKey, seed)
				return lookupSide(million, million, least, most, f, loops(keys).lookup),
					lookupSide(million, million, least, most, view, func(v *bloomfilter.View, from, to int) (found int) {
						for _, key := range keys[from:to] {
							if v.MightContain(key) {
								found++
							}
						}
						return found
					})
			})
			s.compare("View "+name+", "+c.String()+", batch", "our BloomFilter", 1/1.15, func() (side, side) {
				f, view := get()
				keys, results := randomKeys(million, shortKey, seed), make([]bool, million)
				return func() float64 { return timed(million, func() { check(f.MightContainBatch(keys, results)) }) },
					func() float64 { return timed(million, func() { check(view.MightContainBatch(keys, results)) }) }
			})
		}
	}
}

// typedBatchRows times a Typed's batches against a plain batch of the same bytes.
func typedBatchRows(s *suite, size int) {
	typedBatchRow(s, size, "LongFunnel", bloomfilter.LongFunnel, 8, integer[int64])
	typedBatchRow(s, size, "StringFunnel", bloomfilter.StringFunnel(bloomfilter.UTF8), shortKey, text)
	typedBatchRow(s, size, "UUIDFunnel", bloomfilter.UUIDFunnel, shortKey, func(key []byte) [16]byte { return [16]byte(key) })
}

func typedBatchRow[K any](s *suite, size int, name string, funnel func(K, *bloomfilter.Sink), keySize int, convert func([]byte) K) {
	c := cell{size, 0.01, mitz64, batchKind}
	keys := sync.OnceValue(func() (keys []K) {
		for _, key := range randomKeys(million, keySize, presentSeed) {
			keys = append(keys, convert(key))
		}
		return keys
	})
	s.compare(fmt.Sprintf("Typed batch put, %s, %v", name, c), "our plain batch", 0.9, func() (side, side) {
		f, keys := c.ours(), keys()
		put := func(putBatch func()) side {
			return func() float64 {
				f.Clear()
				return timed(million, putBatch)
			}
		}
		return put(func() { must(f.PutBatch(keys)) }), put(func() { must(bloomfilter.NewTyped(f, funnel).PutBatch(keys)) })
	})
	s.compare(fmt.Sprintf("Typed batch hit, %s, %v", name, c), "our plain batch", 0.9, func() (side, side) {
		f, keys, results := c.ours(), keys(), make([]bool, million)
		typed := bloomfilter.NewTyped(f, funnel)
		must(f.PutBatch(keys))
		must(typed.PutBatch(keys))
		return func() float64 { return timed(million, func() { check(f.MightContainBatch(keys, results)) }) },
			func() float64 { return timed(million, func() { check(typed.MightContainBatch(keys, results)) }) }
	})
}
