package bloomfilter

import (
	"fmt"
	"math/bits"
	"reflect"
	"strings"
	"sync/atomic"
)

// Copy returns an independent filter with the same bits.
func (f *BloomFilter) Copy() *BloomFilter {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.bits == nil {
		return new(BloomFilter)
	}
	return &BloomFilter{bits: f.bits.clone()}
}

// Clear removes every key.
func (f *BloomFilter) Clear() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if a := f.writable(); a != nil {
		for i := range a.words {
			a.store(i, 0)
		}
		a.setBits = 0
	}
}

// Merge adds every key of other, as Guava's putAll does. If the filters differ
// in strategy, bit size or hash count, it returns [ErrIncompatible] and changes
// nothing. Merging a filter into itself does nothing.
func (f *BloomFilter) Merge(other *BloomFilter) error {
	return f.withCompatible(other, func() { f.writable().combine(other.bits, ^uint64(0)) })
}

// Intersect keeps only the bits that other has too, and so every key that both
// hold. The result has more false positives, and a higher estimated count,
// than a filter built from those keys. Errors are as for [BloomFilter.Merge].
func (f *BloomFilter) Intersect(other *BloomFilter) error {
	return f.withCompatible(other, func() { f.writable().combine(other.bits, 0) })
}

// IsCompatible reports whether [BloomFilter.Merge] would accept other. Unlike
// in Guava, a filter is compatible with itself, and funnels are not compared.
func (f *BloomFilter) IsCompatible(other *BloomFilter) bool {
	return f.withCompatible(other, func() {}) == nil
}

// Equal reports whether the filters are compatible and have the same bits.
func (f *BloomFilter) Equal(other *BloomFilter) (equal bool) {
	err := f.withCompatible(other, func() { equal = f.bits.equal(other.bits) })
	return err == nil && equal
}

// withCompatible calls fn with both filters locked, or says why they cannot
// be combined.
func (f *BloomFilter) withCompatible(other *BloomFilter, fn func()) error {
	if other == nil {
		return errorf(ErrInvalidArgument, "the other filter is nil")
	}
	// Locking in address order lets a.Merge(b) race with b.Merge(a).
	first, second := f, other
	if reflect.ValueOf(first).Pointer() > reflect.ValueOf(second).Pointer() {
		first, second = second, first
	}
	first.mu.Lock()
	defer first.mu.Unlock()
	if second != first {
		second.mu.Lock()
		defer second.mu.Unlock()
	}
	a, b := f.bits, other.bits
	if a == nil || b == nil {
		return ErrUninitialized
	}
	var differences []string
	if a.scheme != b.scheme {
		differences = append(differences, fmt.Sprintf("strategy is %v and %v", a.scheme, b.scheme))
	}
	if a.bitSize() != b.bitSize() {
		differences = append(differences, fmt.Sprintf("bit size is %d and %d", a.bitSize(), b.bitSize()))
	}
	if a.hashes != b.hashes {
		differences = append(differences, fmt.Sprintf("hash count is %d and %d", a.hashes, b.hashes))
	}
	if differences != nil {
		return errorf(ErrIncompatible, "%s; build both with the same parameters", strings.Join(differences, ", "))
	}
	fn()
	return nil
}

// combine keeps each bit that a and b agree on, and takes the rest from
// disputed: all ones gives the union, and zero the intersection.
func (a *bitArray) combine(b *bitArray, disputed uint64) {
	setBits, theirs := int64(0), b.words[:len(a.words)]
	for i, word := range a.words {
		word = word&theirs[i] | (word^theirs[i])&disputed
		a.store(i, word)
		setBits += int64(bits.OnesCount64(word))
	}
	a.setBits = setBits
}

func (a *bitArray) store(i int, word uint64) {
	if !a.shared {
		a.words[i] = word
	} else if a.words[i] != word {
		atomic.StoreUint64(&a.words[i], word)
	}
}

func (a *bitArray) equal(b *bitArray) bool {
	theirs := b.words[:len(a.words)]
	for i, word := range a.words {
		if word != theirs[i] {
			return false
		}
	}
	return true
}
