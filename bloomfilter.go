package bloomfilter

import (
	"fmt"
	"math/bits"
	"reflect"
	"strings"
	"sync/atomic"
)

// A BloomFilter is a fixed-size set that answers "certainly not" or "maybe",
// with the same bits as Guava's BloomFilter.
//
// A key is a [Digest], or one of the types that [GetBytesChecked] lists. Nil is
// no key: Put and MightContain give false for it. For any other type they panic
// with [ErrUnsupportedKey], which their Checked forms return.
//
// All methods are safe for concurrent use. Writes hold one mutex. The first
// lookup takes it too, and later ones do not. A BloomFilter must not be copied:
// use [BloomFilter.Copy].
//
// The zero value is only a target for unmarshalling. Given a key or asked for
// a snapshot, it returns [ErrUninitialized], or panics with that error where
// the method has no error result.
type BloomFilter struct {
	guard
}

// zeroFilter stands in for a missing filter, and is never changed.
var zeroFilter BloomFilter

func newBloomFilter(a *bitArray) *BloomFilter {
	f := new(BloomFilter)
	f.contents.Store(a)
	return f
}

// bits returns nil for the zero value.
func (f *BloomFilter) bits() *bitArray {
	a, _ := f.contents.Load().(*bitArray)
	return a
}

// NewBloomFilter returns an empty filter that has the given false-positive
// rate once it holds expectedInsertions keys. Its size is the one that Guava's
// BloomFilter.create chooses, and at most [DefaultMaxSerializedSize].
func NewBloomFilter(expectedInsertions int, errorRate float64) (*BloomFilter, error) {
	return NewBloomFilterWithLimit(expectedInsertions, errorRate, DefaultMaxSerializedSize)
}

// NewBloomFilterWithStrategy is [NewBloomFilter] with a choice of strategy.
func NewBloomFilterWithStrategy(expectedInsertions int, errorRate float64, strategy Strategy) (*BloomFilter, error) {
	return NewBloomFilterWithStrategyAndLimit(expectedInsertions, errorRate, strategy, DefaultMaxSerializedSize)
}

// NewBloomFilterWithLimit is [NewBloomFilter] with a limit of maxBytes on the
// snapshot's size, header included.
func NewBloomFilterWithLimit(expectedInsertions int, errorRate float64, maxBytes int) (*BloomFilter, error) {
	return NewBloomFilterWithStrategyAndLimit(expectedInsertions, errorRate, &Murur128Mitz64{}, maxBytes)
}

// NewBloomFilterWithStrategyAndLimit is [NewBloomFilter] with both choices.
func NewBloomFilterWithStrategyAndLimit(expectedInsertions int, errorRate float64, strategy Strategy, maxBytes int) (*BloomFilter, error) {
	bitSize, hashes, err := plan(expectedInsertions, errorRate)
	if err != nil {
		return nil, err
	}
	return newSized(strategy, bitSize, hashes, limit{maxBytes, "NewBloomFilterWithLimit or NewBloomFilterWithStrategyAndLimit"})
}

// NewBloomFilterWithSize returns an empty filter of bitSize bits, rounded up
// to a multiple of 64, that sets hashCount bits for each key. Its snapshot may
// take at most maxBytes.
func NewBloomFilterWithSize(strategy Strategy, bitSize int64, hashCount, maxBytes int) (*BloomFilter, error) {
	return newSized(strategy, bitSize, hashCount, limit{maxBytes, "the maxBytes of NewBloomFilterWithSize"})
}

func newSized(strategy Strategy, bitSize int64, hashCount int, l limit) (*BloomFilter, error) {
	switch {
	case strategy == nil || strategy.scheme() == noScheme:
		return nil, errorf(ErrInvalidArgument, "strategy is nil; use &Murur128Mitz64{} or &Murur128Mitz32{}")
	case bitSize < 1:
		return nil, errorf(ErrInvalidArgument, "bit size is %d, and must be positive", bitSize)
	case hashCount < 1 || hashCount > maxHashes:
		return nil, errorf(ErrInvalidArgument, "hash count is %d, and must be from 1 to %d", hashCount, maxHashes)
	}
	if err := checkLimit(l.bytes); err != nil {
		return nil, err
	}
	words := wordsFor(bitSize)
	if err := checkWords(words, l); err != nil {
		return nil, err
	}
	return newBloomFilter(newBitArray(strategy.scheme(), int(words), hashCount)), nil
}

// Put adds key and reports whether any bit changed, which proves that the key
// was new. Of several racing Puts of one new key, exactly one returns true.
func (f *BloomFilter) Put(key interface{}) bool {
	changed, _ := f.visit(key, adding, panics)
	return changed
}

// PutChecked is [BloomFilter.Put] with an error in place of a panic.
func (f *BloomFilter) PutChecked(key interface{}) (bool, error) {
	return f.visit(key, adding, returnsError)
}

// MightContain reports whether key may have been put. False is certain; true
// is not.
func (f *BloomFilter) MightContain(key interface{}) bool {
	found, _ := f.visit(key, looking, panics)
	return found
}

// MightContainChecked is [BloomFilter.MightContain] with an error in place of a panic.
func (f *BloomFilter) MightContainChecked(key interface{}) (bool, error) {
	return f.visit(key, looking, returnsError)
}

// An intent is what a call does with its key.
type intent uint8

const (
	looking        intent = iota
	adding                // and renewing it, where keys expire
	addingIfAbsent        // and not renewing it
)

func (f *BloomFilter) visit(key interface{}, to intent, mistake onMistake) (bool, error) {
	a := f.bits() // first, so that its loads overlap with the hash
	if a == nil {
		return mistake.fail(ErrUninitialized)
	}
	var d Digest
	if data, ok := byteKey(key); ok && a.funnel == nil {
		d = murmur3(data)
	} else if d, ok = key.(Digest); !ok {
		if d, ok = hashKey(key, a.funnel); !ok {
			return mistake.fail(unsupported(key, a.funnel))
		}
	}
	if to == looking {
		f.share()
		return a.has(d), nil
	}
	if f.isShared() && a.has(d) { // a repeat needs neither the lock nor a store
		return false, nil
	}
	f.mu.Lock()
	if a.left {
		a = f.bits()
	}
	changed := a.put(d, f.isShared())
	f.mu.Unlock()
	return changed, nil
}

// PutBatch puts each key of a slice, in order, and returns the number for which
// [BloomFilter.Put] would have returned true. On a filter larger than the
// processor's cache it is faster than a loop, because its cache misses overlap.
//
// keys is a slice of any supported key type, or a []interface{} of them.
// Anything else gives [ErrUnsupportedKey] and changes nothing. The lock is
// released every few dozen keys, so a snapshot may hold part of a batch.
func (f *BloomFilter) PutBatch(keys interface{}) (changed int, err error) {
	if f.bits() == nil {
		return 0, ErrUninitialized
	}
	b, err := newBatch(keys, f.bits().funnel)
	if err != nil {
		return 0, err
	}
	var room [putsPerLock]Digest
	for from := 0; from < b.count; from += len(room) {
		digests := b.hash(room[:], from)
		f.mu.Lock()
		changed += f.bits().putAll(digests, f.isShared())
		f.mu.Unlock()
	}
	return changed, nil
}

// MightContainBatch sets results[i] to what [BloomFilter.MightContain] says of
// keys[i]. keys is as for [BloomFilter.PutBatch], and results must be at least
// as long.
func (f *BloomFilter) MightContainBatch(keys interface{}, results []bool) error {
	a := f.bits()
	if a == nil {
		return ErrUninitialized
	}
	b, err := newLookupBatch(keys, a.funnel, results)
	if err != nil {
		return err
	}
	f.share()
	var room step
	for from := 0; from < b.count; from += batchSize {
		a.hasAll(b.hash(room[:], from), results[from:])
	}
	return nil
}

// cachedWords is about the largest filter that stays in the processor's cache.
const cachedWords = 4 << 20 / 8

// putAll puts each digest and counts those that changed a bit.
func (a *bitArray) putAll(digests []Digest, shared bool) (changed int) {
	if len(a.words) > cachedWords {
		var r round
		for i := 0; i < a.hashes; i++ {
			r.fetch(source{header: a.header(), words: a.words}, digests, i)
		}
	}
	for _, d := range digests {
		if !(shared && a.has(d)) && a.put(d, shared) {
			changed++
		}
	}
	return changed
}

// hasAll looks up each digest. It may overwrite them.
func (a *bitArray) hasAll(digests []Digest, results []bool) {
	if len(a.words) <= cachedWords {
		for j, d := range digests {
			results[j] = a.has(d)
		}
		return
	}
	sift(source{header: a.header(), words: a.words}, digests, results)
}

// A source is a large filter's words, or a view's bytes.
type source struct {
	header
	words []uint64
	bytes []byte
}

// sift tests one probe of every key at a time, and drops a key at its first
// clear bit. It overwrites the digests.
func sift(s source, digests []Digest, results []bool) {
	var r round
	var origins [batchSize]uint8
	for j := range digests {
		origins[j], results[j] = uint8(j), false
	}
	for i := 0; i < s.hashes && len(digests) > 0; i++ {
		r.fetch(s, digests, i)
		live := 0
		for j, d := range digests {
			digests[live], origins[live] = d, origins[j]
			live += int(r.words[j] >> (r.probes[j] & 63) & 1)
		}
		digests = digests[:live]
	}
	for _, j := range origins[:len(digests)] {
		results[j] = true
	}
}

// A round is one probe of each key in a batch, and the word that it selects. For
// a view those are a bit of a byte, and the byte.
type round struct{ probes, words [batchSize]uint64 }

// fetch loads the word of each digest's i-th probe. The loads have a loop to
// themselves: the less there is between them, the more cache misses are in
// flight at once.
func (r *round) fetch(s source, digests []Digest, i int) {
	size := uint64(s.header.words)
	reciprocal, probes, selected := reciprocalOf(size), r.probes[:len(digests)], r.words[:len(digests)]
	for j, d := range digests {
		probes[j] = s.scheme.probe(d, i)
		selected[j] = wordIndex(probes[j], size, reciprocal)
	}
	if words := s.words; words != nil {
		for j, index := range selected {
			selected[j] = atomic.LoadUint64(&words[index])
		}
		return
	}
	for j, index := range selected {
		selected[j], probes[j] = byteIndex(index, probes[j]), probes[j]&7
	}
	bytes := s.bytes
	for j, index := range selected {
		selected[j] = uint64(bytes[index])
	}
}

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
