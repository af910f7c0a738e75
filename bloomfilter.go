package bloomfilter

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
