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
	if f.bits() == nil {
		return new(BloomFilter)
	}
	return newBloomFilter(f.bits().clone())
}

// Clear removes every key.
func (f *BloomFilter) Clear() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.bits() != nil {
		f.unlent().clear(f.isShared())
	}
}

// unlent returns bits that the caller, who holds the lock, may clear. Bits that
// WriteTo is reading are left to it, and the filter moves to a copy.
func (f *BloomFilter) unlent() *bitArray {
	if a := f.bits(); a.loans > 0 {
		f.contents.Store(a.clone())
		a.left = true
	}
	return f.bits()
}

// Merge adds every key of other, as Guava's putAll does. Merging a filter into
// itself does nothing.
//
// It returns [ErrIncompatible] and changes nothing if the filters differ in
// strategy, bit size, hash count or [BloomFilter.JavaFunnel]. A filter with no
// funnel is compatible with one whose funnel leaves keys as they are.
func (f *BloomFilter) Merge(other *BloomFilter) error {
	return f.withCompatible(other, func() { f.bits().combine(other.bits(), true, f.isShared()) })
}

// Intersect keeps only the bits that other has too, and so every key that both
// hold. The result has more false positives, and a higher estimated count,
// than a filter built from those keys. Errors are as for [BloomFilter.Merge].
func (f *BloomFilter) Intersect(other *BloomFilter) error {
	return f.withCompatible(other, func() { f.unlent().combine(other.bits(), false, f.isShared()) })
}

// IsCompatible reports whether [BloomFilter.Merge] would accept other. Unlike
// in Guava, a filter is compatible with itself.
func (f *BloomFilter) IsCompatible(other *BloomFilter) bool {
	return f.withCompatible(other, func() {}) == nil
}

// Equal reports whether the filters are compatible and have the same bits.
func (f *BloomFilter) Equal(other *BloomFilter) (equal bool) {
	err := f.withCompatible(other, func() { equal = f.bits().equal(other.bits()) })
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
	if f.bits() == nil || other.bits() == nil {
		return ErrUninitialized
	}
	if err := checkCompatible(f.bits().header(), other.bits().header()); err != nil {
		return err
	}
	if err := checkSameEncoding(f.bits().funnel, other.bits().funnel); err != nil {
		return err
	}
	fn()
	return nil
}

func checkCompatible(a, b header) error {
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
	return nil
}

// combine makes a the union, or else the intersection, of itself and b. Taking
// four words at a time saves a third of the time.
func (a *bitArray) combine(b *bitArray, union, shared bool) {
	words, theirs, setBits, i := a.words, b.words[:len(a.words)], int64(0), 0
	for ; i < len(words)-3 && !shared; i += 4 {
		x, y := words[i:i+4:i+4], theirs[i:i+4:i+4]
		w0, w1, w2, w3 := x[0], x[1], x[2], x[3]
		if union {
			w0, w1, w2, w3 = w0|y[0], w1|y[1], w2|y[2], w3|y[3]
		} else {
			w0, w1, w2, w3 = w0&y[0], w1&y[1], w2&y[2], w3&y[3]
		}
		x[0], x[1], x[2], x[3] = w0, w1, w2, w3
		setBits += int64(bits.OnesCount64(w0) + bits.OnesCount64(w1) + bits.OnesCount64(w2) + bits.OnesCount64(w3))
	}
	for ; i < len(words); i++ {
		word := words[i] & theirs[i]
		if union {
			word = words[i] | theirs[i]
		}
		if word != words[i] {
			storeWord(&words[i], word, shared)
		}
		setBits += int64(bits.OnesCount64(word))
	}
	a.setBits = setBits
}

func (a *bitArray) clear(shared bool) {
	words := a.words
	if shared {
		for i, word := range words {
			if word != 0 {
				atomic.StoreUint64(&words[i], 0)
			}
		}
	} else {
		for i := range words {
			words[i] = 0
		}
	}
	a.setBits = 0
}

func (a *bitArray) equal(b *bitArray) bool {
	words, theirs, i := a.words, b.words[:len(a.words)], 0
	for ; i < len(words)-3; i += 4 {
		x, y := words[i:i+4:i+4], theirs[i:i+4:i+4]
		if (x[0]^y[0])|(x[1]^y[1])|(x[2]^y[2])|(x[3]^y[3]) != 0 {
			return false
		}
	}
	for i < len(words) && words[i] == theirs[i] {
		i++
	}
	return i == len(words)
}
