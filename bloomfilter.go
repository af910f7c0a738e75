package bloomfilter

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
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
	notByValue

	contents    atomic.Pointer[bitArray] // replaced under mu; nil in the zero value
	activeSaves int64                    // WriteTo calls that are reading contents; guarded by mu
	needsCount  bool                     // whether setBits is out of date; guarded by mu

	_ [47]byte // keeps what every put changes out of the cache line that lookups read

	mu      sync.Mutex
	setBits int64
}

// zeroFilter stands in for a missing filter, and is never changed.
var zeroFilter BloomFilter

func newBloomFilter(a *bitArray, setBits int64) *BloomFilter {
	f := &BloomFilter{setBits: setBits}
	f.contents.Store(a)
	return f
}

// bits returns nil for the zero value.
func (f *BloomFilter) bits() *bitArray { return f.contents.Load() }

// swapBits moves the filter to other bits. Lookups and saves that are under way
// finish on the old ones. The caller holds the lock.
func (f *BloomFilter) swapBits(next *bitArray) {
	if old := f.bits(); old != nil {
		next.level.Store(old.level.Load())
	}
	f.contents.Store(next)
	f.activeSaves = 0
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
	a := newBitArray(header{strategy.scheme(), hashCount, int(words)})
	return newBloomFilter(a, 0), nil
}

// Put adds key and reports whether any bit changed, which proves that the key
// was new. Of several racing Puts of one new key, exactly one returns true.
func (f *BloomFilter) Put(key any) bool {
	changed, _ := f.put(key, panics)
	return changed
}

// PutChecked is [BloomFilter.Put] with an error in place of a panic.
func (f *BloomFilter) PutChecked(key any) (bool, error) {
	return f.put(key, returnsError)
}

func (f *BloomFilter) put(key any, mistake onMistake) (bool, error) {
	a := f.bits()
	d, err := a.keys().digest(key)
	if err != nil {
		return false, mistake.report(err)
	}
	if a.isShared() && a.hasBeforePut(d) { // a repeat needs neither the lock nor a store
		return false, nil
	}
	if !f.mu.TryLock() {
		f.lockAfterOthers(a)
	}
	a = f.bits() // which may have been swapped meanwhile
	newBits := a.put(d, a.isShared())
	f.setBits += newBits
	f.mu.Unlock()
	return newBits > 0, nil
}

// lockAfterOthers takes the mutex for a put that found it held.
//
// In a small filter, passing the mutex between cores costs more than a put does.
// So this put stands back for a few microseconds, while the other core does a run
// of them. That takes a quarter or more off the time of 12 writers, and costs two nothing.
func (f *BloomFilter) lockAfterOthers(a *bitArray) {
	if a.isLarge() {
		f.mu.Lock()
		if a.level.Load() != sharedAmongWriters { // a store would evict what lookups read
			a.level.Store(sharedAmongWriters)
		}
		return
	}
	const pauses, cyclesEach = 2, 10000
	for range pauses {
		for range cyclesEach {
			a.level.Load() // which the compiler must keep, and which disturbs no other core
		}
		if f.mu.TryLock() {
			return
		}
	}
	f.mu.Lock()
}

// MightContain reports whether key may have been put. False is certain; true
// is not.
func (f *BloomFilter) MightContain(key any) bool {
	found, _ := f.mightContain(key, panics)
	return found
}

// MightContainChecked is [BloomFilter.MightContain] with an error in place of a panic.
func (f *BloomFilter) MightContainChecked(key any) (bool, error) {
	return f.mightContain(key, returnsError)
}

func (f *BloomFilter) mightContain(key any, mistake onMistake) (bool, error) {
	a := f.bits()
	d, err := a.keys().digest(key)
	if err != nil {
		return false, mistake.report(err)
	}
	a.share(&f.mu)
	return a.has(d), nil
}

// PutBatch puts each key of a slice, in order, and returns the number for which
// [BloomFilter.Put] would have returned true. On a filter larger than the
// processor's cache it is faster than a loop, because its cache misses overlap.
//
// keys is a slice of any supported key type, or a []interface{} of them.
// Anything else gives [ErrUnsupportedKey] and changes nothing. The lock is
// released every few dozen keys, so a snapshot may hold part of a batch.
func (f *BloomFilter) PutBatch(keys any) (changed int, err error) {
	b, err := f.bits().keys().batch(keys)
	if err != nil {
		return 0, err
	}
	return f.putBatch(&b, nil), nil
}

// PutIfAbsentBatch is [BloomFilter.PutBatch], but says which keys were new. It
// sets added[i] to whether keys[i] was certainly not held, counting the earlier
// keys of the batch. added must be at least as long as keys.
func (f *BloomFilter) PutIfAbsentBatch(keys any, added []bool) error {
	b, err := f.bits().keys().batchWithResults(keys, added)
	if err != nil {
		return err
	}
	f.putBatch(&b, added)
	return nil
}

// putBatch counts the keys that were new, and marks them in added unless that is nil.
func (f *BloomFilter) putBatch(b *batch, added []bool) (count int) {
	var room [putsPerLock]Digest
	var unwanted [putsPerLock]bool
	for from := 0; from < b.count; from += putsPerLock {
		count += f.putAll(b.hash(room[:], from), resultsFrom(added, from, unwanted[:]))
	}
	return count
}

// putAll puts some keys under one lock. It marks and counts those that were new.
func (f *BloomFilter) putAll(digests []Digest, added []bool) (count int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.bits()
	a.prefetch(digests)
	shared := a.isShared()
	for i, d := range digests {
		if shared && a.has(d) {
			added[i] = false
			continue
		}
		newBits := a.put(d, shared)
		f.setBits += newBits
		added[i] = newBits > 0
		if added[i] {
			count++
		}
	}
	return count
}

// MightContainBatch sets results[i] to what [BloomFilter.MightContain] says of
// keys[i]. keys is as for [BloomFilter.PutBatch], and results must be at least
// as long.
func (f *BloomFilter) MightContainBatch(keys any, results []bool) error {
	a := f.bits()
	b, err := a.keys().batchWithResults(keys, results)
	if err != nil {
		return err
	}
	f.lookUpBatch(a, &b, results)
	return nil
}

// lookUpBatch asks the bits for which the batch's keys were checked.
func (f *BloomFilter) lookUpBatch(a *bitArray, b *batch, results []bool) {
	a.share(&f.mu)
	var room [batchSize]Digest
	for from := 0; from < b.count; from += batchSize {
		a.hasAll(b.hash(room[:], from), results[from:])
	}
}

// Copy returns an independent filter with the same bits.
func (f *BloomFilter) Copy() *BloomFilter {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.bits()
	if a == nil {
		return new(BloomFilter)
	}
	copied := newBloomFilter(a.clone(), f.setBits)
	copied.needsCount = f.needsCount
	return copied
}

// Clear removes every key.
func (f *BloomFilter) Clear() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.bits() == nil {
		return
	}
	f.clearableBits().clear()
	f.setBits = 0
	f.needsCount = false
}

// clearableBits returns bits that the caller, who holds the lock, may clear. If
// WriteTo is reading the filter's bits, the filter first moves to a copy.
func (f *BloomFilter) clearableBits() *bitArray {
	if f.activeSaves > 0 {
		f.swapBits(f.bits().clone())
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
	return f.withCompatible(other, func() {
		f.bits().combine(other.bits(), union)
		f.needsCount = true
	})
}

// Intersect keeps only the bits that other has too, and so every key that both
// hold. The result has more false positives, and a higher estimated count,
// than a filter built from those keys. Errors are as for [BloomFilter.Merge].
func (f *BloomFilter) Intersect(other *BloomFilter) error {
	return f.withCompatible(other, func() {
		f.clearableBits().combine(other.bits(), intersection)
		f.needsCount = true
	})
}

// IsCompatible reports whether [BloomFilter.Merge] would accept other. Unlike
// in Guava, a filter is compatible with itself.
func (f *BloomFilter) IsCompatible(other *BloomFilter) bool {
	return f.withCompatible(other, func() {}) == nil
}

// Equal reports whether the filters are compatible and have the same bits.
func (f *BloomFilter) Equal(other *BloomFilter) bool {
	sameBits := false
	err := f.withCompatible(other, func() {
		sameBits = equalWords(f.bits().words, other.bits().words)
	})
	return err == nil && sameBits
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

	a, b := f.bits(), other.bits()
	if a == nil || b == nil {
		return ErrUninitialized
	}
	if err := checkCompatible(a.header(), b.header()); err != nil {
		return err
	}
	if err := checkSameEncoding(a.funnel, b.funnel); err != nil {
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
