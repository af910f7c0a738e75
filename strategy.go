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
	blocked                // only in a filter that grows: see blocks.go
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

// probes are the series of numbers that choose a key's bits. A probe, without
// its top bit and modulo the filter's bit size, is the position of one bit.
type probes struct {
	start, step uint64
	in32Bits    bool
}

// probes gives h1, h1+h2, h1+2*h2 and so on under mitz64. The 32-bit schemes take
// their start and step from the two halves of h1.
func (s scheme) probes(d Digest) probes {
	switch s {
	case mitz32:
		return probes{d.h1 + d.h1>>32, d.h1 >> 32, true}
	case legacy32:
		return probes{d.h1, d.h1 >> 32, true}
	}
	return probes{d.h1, d.h2, false}
}

// at returns the i-th probe, counting from 0.
func (p probes) at(i int) uint64 {
	probe := p.start + uint64(i)*p.step
	if p.in32Bits {
		javaInt := int32(probe)
		return uint64(javaInt ^ javaInt>>31) // its complement if it is negative
	}
	return probe
}

// reciprocalOf prepares wordIndex for a filter of the given number of words.
func reciprocalOf(words int) uint64 { return math.MaxUint64 / uint64(words) }

// wordIndex returns the word that a probe selects: its position / 64 % words. The
// bit within that word is probe % 64.
//
// It multiplies by the reciprocal, because dividing is slow. That can leave the
// quotient short by 1, though in less than one case in 128. The loop repairs
// that, and also lets the compiler drop the caller's bounds check.
func wordIndex(probe, words, reciprocal uint64) uint64 {
	n := probe << 1 >> 7 // drops the top bit, and divides by 64
	quotient, _ := bits.Mul64(n, reciprocal)
	n -= quotient * words
	for n >= words {
		n -= words
	}
	return n
}

// goldenRatio is 2^64 / φ. The stored bits of blocked layers and of cuckoo tables depend on it.
const goldenRatio = 0x9E3779B97F4A7C15
