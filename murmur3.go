package bloomfilter

import (
	"encoding/binary"
	"math/bits"
)

const (
	murmurC1 = 0x87c37b91114253d5
	murmurC2 = 0x4cf5ad432745937f
)

// murmur3 is MurmurHash3 x64_128 with seed 0, as Guava's Hashing.murmur3_128
// computes it.
func murmur3(data []byte) Digest {
	var h1, h2 uint64
	size := len(data)
	if size < 8 {
		h1 = mixLow(shortWord(data))
		return finalize(h1^uint64(size), uint64(size))
	}
	data = data[:size:size] // lets the compiler drop bounds checks
	i := 0
	for ; i < size-15; i += 16 {
		block := data[i : i+16 : i+16]
		low := mixLow(binary.LittleEndian.Uint64(block))
		high := mixHigh(binary.LittleEndian.Uint64(block[8:]))
		h1, h2 = mixBlock(h1, h2, low, high)
	}
	switch tail := size & 15; {
	case tail >= 8:
		h1 ^= mixLow(binary.LittleEndian.Uint64(data[i : i+8]))
		h2 ^= mixHigh(lastBytes(data, tail-8))
	case tail > 0:
		h1 ^= mixLow(lastBytes(data, tail))
	}
	return finalize(h1^uint64(size), h2^uint64(size))
}

// murmur3Integer is murmur3 of the first size little-endian bytes of n.
func murmur3Integer(n int64, size int) Digest {
	if size == 4 {
		n = int64(uint32(n))
	}
	return finalize(mixLow(uint64(n))^uint64(size), uint64(size))
}

// murmur3Pair is murmur3 of two little-endian words.
func murmur3Pair(first, second uint64) Digest {
	h1, h2 := mixBlock(0, 0, mixLow(first), mixHigh(second))
	return finalize(h1^16, h2^16)
}

func mixBlock(h1, h2, low, high uint64) (uint64, uint64) {
	h1 = (bits.RotateLeft64(h1^low, 27)+h2)*5 + 0x52dce729
	h2 = (bits.RotateLeft64(h2^high, 31)+h1)*5 + 0x38495ab5
	return h1, h2
}

func mixLow(k uint64) uint64  { return bits.RotateLeft64(k*murmurC1, 31) * murmurC2 }
func mixHigh(k uint64) uint64 { return bits.RotateLeft64(k*murmurC2, 33) * murmurC1 }

func finalize(h1, h2 uint64) Digest {
	h1 += h2
	h2 = avalanche(h2 + h1)
	h1 = avalanche(h1) + h2
	return Digest{h1, h1 + h2}
}

func avalanche(h uint64) uint64 {
	h = (h ^ h>>33) * 0xff51afd7ed558ccd
	h = (h ^ h>>33) * 0xc4ceb9fe1a85ec53
	return h ^ h>>33
}

// lastBytes reads the last n < 8 bytes of data, which has at least 8, as a
// little-endian number. One overlapping load replaces a loop over the bytes.
func lastBytes(data []byte, n int) uint64 {
	return binary.LittleEndian.Uint64(data[len(data)-8:]) >> 8 >> (uint(56-8*n) & 63)
}

// shortWord reads fewer than 8 bytes as a little-endian number.
func shortWord(data []byte) (word uint64) {
	if extra := len(data) - 4; extra >= 0 { // two loads that overlap
		first := uint64(binary.LittleEndian.Uint32(data))
		last := uint64(binary.LittleEndian.Uint32(data[extra:]))
		return first | last<<(uint(8*extra)&63)
	}
	for i, b := range data {
		word |= uint64(b) << (uint(8*i) & 63)
	}
	return word
}
