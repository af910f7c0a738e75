package bloomfilter

// A View answers lookups from a snapshot's bytes where they lie: mapped,
// embedded or on the heap, at any alignment. It never writes to them, and they
// must not change or be unmapped while it is in use.
//
// It is safe for concurrent use. Keys and the zero value are as for [BloomFilter].
type View struct {
	snapshot
	reciprocal uint64
}

// NewView checks the header and length of what Guava's writeTo or
// [BloomFilter.ToBytes] wrote. It reads nothing else, so it has no size limit.
func NewView(snapshot []byte) (*View, error) {
	s, err := parseSnapshot(snapshot, unlimited)
	if err != nil {
		return nil, err
	}
	return &View{s, reciprocalOf(uint64(s.words))}, nil
}

// MightContain is as [BloomFilter.MightContain].
func (v *View) MightContain(key interface{}) bool {
	found, _ := v.visit(key, panics)
	return found
}

// MightContainChecked is as [BloomFilter.MightContainChecked].
func (v *View) MightContainChecked(key interface{}) (bool, error) { return v.visit(key, returnsError) }

// MightContainBatch is as [BloomFilter.MightContainBatch].
func (v *View) MightContainBatch(keys interface{}, results []bool) error {
	if v.payload == nil {
		return ErrUninitialized
	}
	b, err := newLookupBatch(keys, v.funnel, results)
	if err != nil {
		return err
	}
	var room step
	for from := 0; from < b.count; from += batchSize {
		digests := b.hash(room[:], from)
		if v.words > cachedWords {
			sift(source{header: v.header, bytes: v.payload}, digests, results[from:])
			continue
		}
		for i, d := range digests {
			results[from+i] = v.has(d)
		}
	}
	return nil
}

// Stats describes the filter, by reading all of it. It is all zeros for the zero value.
func (v *View) Stats() (s Stats) {
	if v.payload != nil {
		s.add(v.summary())
	}
	return s
}

// JavaFunnel is as [BloomFilter.JavaFunnel], for a view of what MarshalBinary wrote.
func (v *View) JavaFunnel() string { return v.funnel.String() }

// MarshalText always fails, so that JSON cannot save a view as {}. Save its
// bytes instead.
func (View) MarshalText() ([]byte, error) {
	return nil, errorf(ErrInvalidArgument, "a View is not marshalled; save its bytes, and give those to NewView")
}

func (v *View) summary() summary {
	s := summary{header: v.header}
	var words [512]uint64
	for rest := v.payload; len(rest) > 0; {
		n := smaller(len(words), len(rest)/8)
		s.setBits += decodeWords(words[:n], rest)
		rest = rest[8*n:]
	}
	return s
}

func (v *View) visit(key interface{}, mistake onMistake) (bool, error) {
	if v.payload == nil {
		return mistake.fail(ErrUninitialized)
	}
	if data, ok := byteKey(key); ok && v.funnel == nil {
		return v.has(murmur3(data)), nil
	}
	d, ok := hashKey(key, v.funnel)
	if !ok {
		return mistake.fail(unsupported(key, v.funnel))
	}
	return v.has(d), nil
}

// has branches once after four probes, for the reason that bitArray.has gives.
func (v *View) has(d Digest) bool {
	payload, words, r, all := v.payload, uint64(v.words), v.reciprocal, uint64(1)
	bit := func(probe uint64) uint64 {
		return uint64(payload[byteIndex(wordIndex(probe, words, r), probe)]) >> (probe & 7)
	}
	if v.scheme != mitz64 {
		probe, step := v.scheme.probes32(d)
		for i := 0; i < v.hashes && (i != 4 || all != 0); i, probe = i+1, probe+step {
			all &= bit(fold32(probe))
		}
		return all != 0
	}
	probe, left := d.h1, v.hashes
	if left >= 4 {
		if bit(probe)&bit(probe+d.h2)&bit(probe+2*d.h2)&bit(probe+3*d.h2)&1 == 0 {
			return false
		}
		probe, left = probe+4*d.h2, left-4
	}
	for ; left > 0; left, probe = left-1, probe+d.h2 {
		all &= bit(probe)
	}
	return all != 0
}

// byteIndex finds a probe's bit in a big-endian word. Unlike the word, a byte
// never lies across two cache lines.
func byteIndex(word, probe uint64) uint64 { return 8*word + ^probe>>3&7 }
