package bloomfilter_test

import (
	"bytes"
	"math/rand"
	"testing"

	"github.com/bloomfilter/bloomfilter"
)

// These time this library alone. The module in bench/ compares it with others.

const benchKeys = 1 << 20

// benchFilter returns a full filter at 1%, and 16-byte keys of which it holds the first half.
func benchFilter() (*bloomfilter.BloomFilter, [][16]byte) {
	f, err := bloomfilter.NewBloomFilter(benchKeys, 0.01)
	check(err)
	keys, random := make([][16]byte, 2*benchKeys), rand.New(rand.NewSource(1))
	for i := range keys {
		if random.Read(keys[i][:]); i < benchKeys {
			f.Put(keys[i][:])
		}
	}
	return f, keys
}

func BenchmarkPut(b *testing.B) {
	f, keys := benchFilter()
	for i := 0; b.Loop(); i++ {
		if i%benchKeys == 0 {
			f.Clear()
		}
		f.Put(keys[i%benchKeys][:])
	}
}

func BenchmarkHit(b *testing.B) {
	f, keys := benchFilter()
	for i := 0; b.Loop(); i++ {
		f.MightContain(keys[i%benchKeys][:])
	}
}

func BenchmarkMiss(b *testing.B) {
	f, keys := benchFilter()
	for i := 0; b.Loop(); i++ {
		f.MightContain(keys[benchKeys+i%benchKeys][:])
	}
}

func BenchmarkDeserialize(b *testing.B) {
	f, _ := benchFilter()
	data := f.ToBytes()
	run := func(name string, read func() (*bloomfilter.BloomFilter, error)) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				_, err := read()
				check(err)
			}
		})
	}
	run("FromBytes", func() (*bloomfilter.BloomFilter, error) { return bloomfilter.FromBytes(data) })
	run("ReadFrom", func() (*bloomfilter.BloomFilter, error) { return bloomfilter.ReadFrom(bytes.NewReader(data)) })
}
