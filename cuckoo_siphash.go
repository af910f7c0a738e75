package bloomfilter

import (
	"encoding/binary"
	"math/bits"
)

// A sipState is SipHash-2-4, by Aumasson and Bernstein, between two words of input.
type sipState struct{ v0, v1, v2, v3 uint64 }

func newSipState(k0, k1 uint64) sipState {
	return sipState{k0 ^ 0x736f6d6570736575, k1 ^ 0x646f72616e646f6d, k0 ^ 0x6c7967656e657261, k1 ^ 0x7465646279746573}
}

// sum hashes data, after its length as one word if prefixed is set.
func (s sipState) sum(data []byte, prefixed bool) uint64 {
	v0, v1, v2, v3 := s.v0, s.v1, s.v2, s.v3
	size := len(data)
	var last uint64
	if size >= 8 {
		last = lastBytes(data, size&7)
	} else {
		last = shortWord(data)
	}
	word := uint64(size)
	if prefixed {
		last |= uint64(size+8) << 56
		v0, v1, v2, v3 = sipRound(sipRound(v0, v1, v2, v3^word))
		v0 ^= word
	} else {
		last |= uint64(size) << 56
	}
	for i := 0; i < size-7; i += 8 {
		word = binary.LittleEndian.Uint64(data[i : i+8 : size])
		v0, v1, v2, v3 = sipRound(sipRound(v0, v1, v2, v3^word))
		v0 ^= word
	}
	v0, v1, v2, v3 = sipRound(sipRound(v0, v1, v2, v3^last))
	v0, v1, v2, v3 = sipRound(sipRound(v0^last, v1, v2^0xff, v3))
	v0, v1, v2, v3 = sipRound(sipRound(v0, v1, v2, v3))
	return v0 ^ v1 ^ v2 ^ v3
}

// sipRound is written to stay within the compiler's budget for inlining.
func sipRound(v0, v1, v2, v3 uint64) (_, _, _, _ uint64) {
	v0 += v1
	v2 += v3
	v1 = bits.RotateLeft64(v1, 13) ^ v0
	v3 = bits.RotateLeft64(v3, 16) ^ v2
	v0 = bits.RotateLeft64(v0, 32) + v3
	v2 += v1
	return v0, bits.RotateLeft64(v1, 17) ^ v2, bits.RotateLeft64(v2, 32), bits.RotateLeft64(v3, 21) ^ v0
}
