package bloomfilter

import (
	"sync"
	"sync/atomic"
)

// A BloomFilter is a fixed-size set that answers "certainly not" or "maybe",
// with the same bits as Guava's BloomFilter. See [GetBytesChecked] for the key
// types that it takes.
//
// All methods are safe for concurrent use. Writes and snapshots hold one
// mutex, so a snapshot never holds part of a key; lookups take no lock. A
// BloomFilter must not be copied: use [BloomFilter.Copy].
//
// The zero value is only a target for unmarshalling. Given a key or asked for
// a snapshot, it returns [ErrUninitialized], or panics with that error where
// the method has no error result.
type BloomFilter struct {
	// published holds bits, for lookups, from the first lookup on. Until then
	// nothing reads without the lock, and writers can use plain stores.
	published atomic.Value

	_    cacheLinePad
	mu   sync.Mutex
	bits *bitArray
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
	if err := checkPlan(expectedInsertions, errorRate); err != nil {
		return nil, err
	}
	bitSize, hashes := optimalSize(int64(expectedInsertions), errorRate)
	if bitSize == 0 {
		return nil, errorf(ErrInvalidArgument, "%d insertions at error rate %v come to zero bits; lower the rate", expectedInsertions, errorRate)
	}
	if hashes > maxHashes {
		return nil, errorf(ErrInvalidArgument, "error rate %v needs %d hash functions, and the format allows %d; raise the rate", errorRate, hashes, maxHashes)
	}
	return NewBloomFilterWithSize(strategy, bitSize, hashes, maxBytes)
}

// NewBloomFilterWithSize returns an empty filter of bitSize bits, rounded up
// to a multiple of 64, that sets hashCount bits for each key. Its snapshot may
// take at most maxBytes.
func NewBloomFilterWithSize(strategy Strategy, bitSize int64, hashCount, maxBytes int) (*BloomFilter, error) {
	switch {
	case strategy == nil || strategy.scheme() == noScheme:
		return nil, errorf(ErrInvalidArgument, "strategy is nil; use &Murur128Mitz64{} or &Murur128Mitz32{}")
	case bitSize < 1:
		return nil, errorf(ErrInvalidArgument, "bit size is %d, and must be positive", bitSize)
	case hashCount < 1 || hashCount > maxHashes:
		return nil, errorf(ErrInvalidArgument, "hash count is %d, and must be from 1 to %d", hashCount, maxHashes)
	}
	if err := checkLimit(maxBytes); err != nil {
		return nil, err
	}
	words := wordsFor(bitSize)
	if err := checkWords(words, maxBytes); err != nil {
		return nil, err
	}
	return &BloomFilter{bits: newBitArray(strategy.scheme(), int(words), hashCount)}, nil
}

// Put adds key and reports whether any bit changed, which proves that the key
// was new. Of several racing Puts of one new key, exactly one returns true.
// An unsupported key is not added and gives false; [BloomFilter.PutChecked]
// tells the two apart.
func (f *BloomFilter) Put(key interface{}) bool {
	changed, _ := f.put(key, panics)
	return changed
}

// PutChecked is [BloomFilter.Put] with [ErrUnsupportedKey] for such a key.
func (f *BloomFilter) PutChecked(key interface{}) (bool, error) {
	return f.put(key, returnsError)
}

// MightContain reports whether key may have been put. False is certain; true
// is not. An unsupported key gives false.
func (f *BloomFilter) MightContain(key interface{}) bool {
	found, _ := f.lookup(key, panics)
	return found
}

// MightContainChecked is [BloomFilter.MightContain] with [ErrUnsupportedKey]
// for such a key.
func (f *BloomFilter) MightContainChecked(key interface{}) (bool, error) {
	return f.lookup(key, returnsError)
}

func (f *BloomFilter) put(key interface{}, zero onZeroValue) (bool, error) {
	var d digest
	if data, ok := byteKey(key); ok { // one call fewer for the usual keys
		d = murmur3(data)
	} else if d, ok = hashKey(key); !ok {
		return false, ErrUnsupportedKey
	}
	f.mu.Lock()
	a := f.writable()
	if a == nil {
		f.mu.Unlock()
		return false, zero.fail()
	}
	changed := a.put(d)
	f.mu.Unlock()
	return changed, nil
}

func (f *BloomFilter) lookup(key interface{}, zero onZeroValue) (bool, error) {
	// Fetching the bits first overlaps those loads with the hash.
	a, _ := f.published.Load().(*bitArray)
	if a == nil {
		if a = f.publish(); a == nil {
			return false, zero.fail()
		}
	}
	if data, ok := byteKey(key); ok {
		return a.has(murmur3(data)), nil
	}
	d, ok := hashKey(key)
	if !ok {
		return false, ErrUnsupportedKey
	}
	return a.has(d), nil
}

// publish opens the bits to lookups and returns them, or nil for the zero value.
// It takes the lock, so lookups try f.published first.
func (f *BloomFilter) publish() *bitArray {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.bits != nil && !f.bits.shared {
		f.bits.shared = true
		f.published.Store(f.bits)
	}
	return f.bits
}

// writable returns bits that the caller, who holds the lock, may change, or
// nil for the zero value. Bits on loan to WriteTo are left to it and copied.
func (f *BloomFilter) writable() *bitArray {
	if f.bits != nil && f.bits.loans > 0 {
		f.detach()
	}
	return f.bits
}

func (f *BloomFilter) detach() { f.replace(f.bits.clone()) }

// replace swaps in new bits. The caller holds the lock.
func (f *BloomFilter) replace(a *bitArray) {
	if f.bits != nil && f.bits.shared {
		a.shared = true
		f.published.Store(a)
	}
	f.bits = a
}
