package bloomfilter

import (
	"math"
	"math/bits"
)

// A Strategy says which bits a key's hash selects. It is one of
// &[Murur128Mitz64]{} and &[Murur128Mitz32]{}; String gives Guava's name for it.
type Strategy interface {
	String() string
	scheme() scheme
}

// Murur128Mitz64 is Guava's MURMUR128_MITZ_64, the default there and here.
type Murur128Mitz64 struct{}

// Murur128Mitz32 is Guava's older MURMUR128_MITZ_32. It reaches only the first
// 2^31 bits of a filter.
type Murur128Mitz32 struct{}

func (*Murur128Mitz64) String() string { return mitz64.String() }
func (*Murur128Mitz32) String() string { return mitz32.String() }

func (s *Murur128Mitz64) scheme() scheme {
	if s == nil {
		return noScheme
	}
	return mitz64
}

func (s *Murur128Mitz32) scheme() scheme {
	if s == nil {
		return noScheme
	}
	return mitz32
}

// A scheme is one way to turn a digest into the bits of a key.
type scheme uint8

const (
	mitz32   scheme = iota // probes 1 to k, in 32 bits
	mitz64                 // probes 0 to k-1, in 64 bits
	legacy32               // probes 0 to k-1, in 32 bits
	blocked                // only in a growing filter: see layer
	noScheme
)

// ordinal is the first byte of a header.
func (s scheme) ordinal() byte { return [...]byte{0, 1, 0, 2}[s] }

func (s scheme) strategy() Strategy {
	return [...]Strategy{&Murur128Mitz32{}, &Murur128Mitz64{}, &Murur128Mitz32{}, nil, nil}[s]
}

func (s scheme) String() string {
	return [...]string{"MURMUR128_MITZ_32", "MURMUR128_MITZ_64", "legacy MURMUR128_MITZ_32", "blocked", "none"}[s]
}

// A probe, without its top bit and modulo the filter's bit size, is the position
// of a bit. Under mitz64 a key's probes are h1, h1+h2, h1+2*h2 and so on. The
// other schemes take the same walk over the halves of h1, and fold each step.

// probes32 returns where a 32-bit scheme's walk starts, and its step.
func (s scheme) probes32(d Digest) (start, step int32) {
	start, step = int32(d.h1), int32(d.h1>>32)
	if s == mitz32 {
		start += step
	}
	return start, step
}

// fold32 turns a step of a 32-bit walk into a probe: its complement if negative.
func fold32(c int32) uint64 { return uint64(uint32(c ^ c>>31)) }

// probe returns a key's i-th probe, counting from 0.
func (s scheme) probe(d Digest, i int) uint64 {
	if s == mitz64 {
		return d.h1 + uint64(i)*d.h2
	}
	start, step := s.probes32(d)
	return fold32(start + int32(i)*step)
}

// reciprocalOf prepares wordIndex for a filter of the given number of words.
func reciprocalOf(words uint64) uint64 { return math.MaxUint64 / words }

// wordIndex returns the word that a probe selects, without dividing. The bit
// within that word is probe % 64.
//
// The reciprocal is short of 2^64/words by at most 1, so for n < 2^57 the
// quotient is short by at most 1, and by 0 at least 127 times in 128. The loop
// repairs that, and doubles as the caller's bounds check.
func wordIndex(probe, words, reciprocal uint64) uint64 {
	n := probe << 1 >> 7
	quotient, _ := bits.Mul64(n, reciprocal)
	n -= quotient * words
	for n >= words {
		n -= words
	}
	return n
}
