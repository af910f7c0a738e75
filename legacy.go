package bloomfilter

import (
	"io"
	"math"
)

// FromLegacyBytes is [FromBytes] for snapshots from older releases of
// OldPanda/bloomfilter. Use [DetectLoop] to find out whether you have one.
//
// A key's bits are chosen by a numbered series of probes. Under [Murur128Mitz32]
// those releases took probes 0 to k-1, where Guava takes 1 to k, so reading such
// a snapshot as Guava's loses keys. The filter returned keeps to the legacy
// probes, for new keys too. A [Murur128Mitz64] snapshot reads as usual.
//
// That library also dropped leading and trailing zero words. A snapshot which
// lost any is refused, and must be rebuilt from its keys.
func FromLegacyBytes(data []byte) (*BloomFilter, error) {
	return FromLegacyBytesWithLimit(data, DefaultMaxSerializedSize)
}

// FromLegacyBytesWithLimit is [FromLegacyBytes] with a limit of maxBytes,
// header included.
func FromLegacyBytesWithLimit(data []byte, maxBytes int) (*BloomFilter, error) {
	return asLegacy(decodeSnapshot(data, limit{maxBytes, "FromLegacyBytesWithLimit"}))
}

// ReadLegacyFromWithLimit is [FromLegacyBytesWithLimit] for a stream, which it
// reads as [ReadFrom] does.
func ReadLegacyFromWithLimit(r io.Reader, maxBytes int) (*BloomFilter, error) {
	return asLegacy(readWhole(r, limit{maxBytes, "ReadLegacyFromWithLimit"}))
}

// NewLegacyView is [NewView] for what [FromLegacyBytes] reads.
func NewLegacyView(snapshot []byte) (*View, error) {
	v, err := NewView(snapshot)
	if err != nil {
		return nil, err
	}
	v.scheme = v.scheme.legacy()
	return v, nil
}

// asLegacy marks a filter that has just been read, and so is not yet in use.
func asLegacy(f *BloomFilter, err error) (*BloomFilter, error) {
	if err != nil {
		return nil, err
	}
	a := f.bits()
	a.scheme = a.scheme.legacy()
	return f, nil
}

// legacy returns what the legacy library meant by a scheme's ordinal.
func (s scheme) legacy() scheme {
	if s == mitz32 {
		return legacy32
	}
	return s
}

// IsLegacy reports whether the filter uses the legacy probes, which Guava does not.
func (f *BloomFilter) IsLegacy() bool { return f.header().scheme == legacy32 }

// UpgradeLegacy returns a copy that Guava and [FromBytes] can read without
// losing a key. Legacy probes 0 to k-1 include Guava's probes 1 to k-1, so the
// copy has the same bits and one hash function fewer, which about doubles the
// false-positive rate.
//
// It gives [ErrLegacy] for a legacy filter with one hash function, and for a
// [Murur128Mitz32] filter that was not read as legacy data. A [Murur128Mitz64]
// filter needs no upgrade, and gives an equal copy.
func (f *BloomFilter) UpgradeLegacy() (*BloomFilter, error) {
	upgraded := f.Copy()
	a := upgraded.bits()
	switch {
	case a == nil:
		return nil, ErrUninitialized
	case a.scheme == mitz32:
		return nil, errorf(ErrLegacy, "this 32-bit filter was not read as legacy data, so nothing would change; "+
			"read it with FromLegacyBytes if the legacy library wrote it, and leave it alone if not")
	case a.scheme == legacy32 && a.hashes == 1:
		return nil, errorf(ErrLegacy, "with 1 hash function it shares no probe with Guava; rebuild it from its keys")
	case a.scheme == legacy32:
		a.scheme = mitz32
		a.hashes--
	}
	return upgraded, nil
}

// A Loop is [DetectLoop]'s verdict on which probe loop wrote a snapshot.
type Loop int

const (
	LoopUnknown Loop = iota // too few keys to tell
	LoopGuava               // read it with FromBytes
	LoopLegacy              // read it with FromLegacyBytes
	LoopNeither             // wrong keys, wrong funnel, or written to by both loops
)

// String returns "unknown", "guava", "legacy" or "neither".
func (l Loop) String() string {
	switch l {
	case LoopGuava:
		return "guava"
	case LoopLegacy:
		return "legacy"
	case LoopNeither:
		return "neither"
	}
	return "unknown"
}

// DetectLoop says how to read a snapshot, given a slice of keys that are known
// to be in it, as [BloomFilter.PutBatch] takes them. Only a [Murur128Mitz32]
// snapshot can be legacy data. It reads the snapshot in place.
//
// It names a loop only if that loop finds every key, and the chance that it did
// so by luck is under one in a million. A few dozen keys usually suffice. Both
// loops find the keys of upgraded data, and the verdict is then [LoopGuava].
func DetectLoop(snapshot []byte, keys any) (Loop, error) {
	asGuava, err := NewView(snapshot)
	if err != nil {
		return LoopUnknown, err
	}
	b, err := asGuava.keys.batch(keys)
	if err != nil {
		return LoopUnknown, err
	}
	distinct := make(map[Digest]bool, b.count)
	for _, d := range b.hash(make([]Digest, b.count), 0) {
		distinct[d] = true
	}
	asLegacy := *asGuava
	asLegacy.scheme = legacy32
	guavaFindsAll := asGuava.hasEvery(distinct)
	legacyFindsAll := asGuava.scheme == mitz32 && asLegacy.hasEvery(distinct)
	if !guavaFindsAll && !legacyFindsAll {
		return LoopNeither, nil
	}

	summary := asGuava.summary()
	luck := summary.trueRate() // of one key
	if guavaFindsAll && legacyFindsAll {
		luck = summary.fill() // a key of legacy data needs only one more bit to pass as Guava's
	}
	switch {
	case len(distinct) < 2 || math.Pow(luck, float64(len(distinct))) >= 1e-6:
		return LoopUnknown, nil
	case guavaFindsAll:
		return LoopGuava, nil
	}
	return LoopLegacy, nil
}

func (v *View) hasEvery(digests map[Digest]bool) bool {
	for d := range digests {
		if !v.has(d) {
			return false
		}
	}
	return true
}
