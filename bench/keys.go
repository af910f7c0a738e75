package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/bloomfilter/bloomfilter"
)

const (
	million  = 1_000_000
	shortKey = 16

	presentSeed, absentSeed = 0, 255
)

// randomKeys returns seeded keys. Long ones overlap, to keep memory modest.
func randomKeys(n, length int, seed byte) [][]byte {
	stride := min(length, 36)
	data := make([]byte, n*stride+length)
	rand.NewChaCha8([32]byte{seed}).Read(data)
	keys := make([][]byte, n)
	for i := range keys {
		keys[i] = data[i*stride:][:length:length]
	}
	return keys
}

// A keySet runs each library's loop over keys[from:to]. The loops call the
// libraries directly, so that no indirect call is timed. Lookups count positives.
type keySet struct {
	put        func(f *bloomfilter.BloomFilter, from, to int)
	lookup     func(f *bloomfilter.BloomFilter, from, to int) int
	peerPut    func(f *bloom.BloomFilter, from, to int)
	peerLookup func(f *bloom.BloomFilter, from, to int) int
}

// A keyKind is a type of key, and a way to call this library with it.
type keyKind struct {
	name string
	make func(n int, seed byte) keySet
}

func loops[K any](keys []K) (set keySet) {
	set.put = func(f *bloomfilter.BloomFilter, from, to int) {
		for _, key := range keys[from:to] {
			f.Put(key)
		}
	}
	set.lookup = func(f *bloomfilter.BloomFilter, from, to int) (found int) {
		for _, key := range keys[from:to] {
			if f.MightContain(key) {
				found++
			}
		}
		return found
	}
	return set
}

func byteSet(keys [][]byte) keySet {
	set := loops(keys)
	set.peerPut = func(f *bloom.BloomFilter, from, to int) {
		for _, key := range keys[from:to] {
			f.Add(key)
		}
	}
	set.peerLookup = func(f *bloom.BloomFilter, from, to int) (found int) {
		for _, key := range keys[from:to] {
			if f.Test(key) {
				found++
			}
		}
		return found
	}
	return set
}

func byteKind(length int) keyKind {
	return keyKind{fmt.Sprintf("%d bytes", length), func(n int, seed byte) keySet { return byteSet(randomKeys(n, length, seed)) }}
}

// convertedKind gives the peer, which takes only bytes, the same keys ready-made.
func convertedKind[K any](name string, length int, convert func([]byte) K, ours func([]K) keySet) keyKind {
	return keyKind{name, func(n int, seed byte) keySet {
		raw, keys := randomKeys(n, length, seed), make([]K, n)
		for i := range keys {
			keys[i] = convert(raw[i])
		}
		set, peer := ours(keys), byteSet(raw)
		set.peerPut, set.peerLookup = peer.peerPut, peer.peerLookup
		return set
	}}
}

func typedLoops[K any](funnel func(K, *bloomfilter.Sink)) func([]K) keySet {
	return func(keys []K) (set keySet) {
		set.put = func(f *bloomfilter.BloomFilter, from, to int) {
			typed := bloomfilter.NewTyped(f, funnel)
			for _, key := range keys[from:to] {
				typed.Put(key)
			}
		}
		set.lookup = func(f *bloomfilter.BloomFilter, from, to int) (found int) {
			typed := bloomfilter.NewTyped(f, funnel)
			for _, key := range keys[from:to] {
				if typed.MightContain(key) {
					found++
				}
			}
			return found
		}
		return set
	}
}

func batchLoops(keys [][]byte) (set keySet) {
	results := make([]bool, len(keys))
	set.put = func(f *bloomfilter.BloomFilter, from, to int) { must(f.PutBatch(keys[from:to])) }
	set.lookup = func(f *bloomfilter.BloomFilter, from, to int) (found int) {
		check(f.MightContainBatch(keys[from:to], results))
		for _, result := range results[:to-from] {
			if result {
				found++
			}
		}
		return found
	}
	return set
}

func integer[K int | int32 | uint32 | int64 | uint64](key []byte) K {
	var word [8]byte
	copy(word[:], key)
	return K(binary.LittleEndian.Uint64(word[:]))
}

func text(key []byte) string { return string(key) }

var (
	shortKind = byteKind(shortKey)
	batchKind = convertedKind("16 bytes, batch", shortKey, func(key []byte) []byte { return key }, batchLoops)

	otherKinds = []keyKind{
		byteKind(4), byteKind(36), byteKind(100), byteKind(1000), batchKind,
		convertedKind("string of 16", shortKey, text, loops),
		convertedKind("int", 8, integer[int], loops),
		convertedKind("int32", 4, integer[int32], loops),
		convertedKind("uint32", 4, integer[uint32], loops),
		convertedKind("int64", 8, integer[int64], loops),
		convertedKind("uint64", 8, integer[uint64], loops),
		convertedKind("Typed[int64]", 8, integer[int64], typedLoops(bloomfilter.LongFunnel)),
		convertedKind("Typed[string] of 16", shortKey, text, typedLoops(bloomfilter.StringFunnel(bloomfilter.UTF8))),
	}
)
