package bloomfilter

import (
	"fmt"
	"io"
	"log/slog"
)

// A View answers lookups from a snapshot's bytes where they lie: mapped,
// embedded or on the heap, at any alignment. It never writes to them, and they
// must not change or be unmapped while it is in use.
//
// It is safe for concurrent use. Keys and the zero value are as for [BloomFilter].
type View struct {
	snapshot
	reciprocal uint64     // for wordIndex
	keys       *keyHasher // nil in the zero value
}

// NewView checks the header and length of what Guava's writeTo,
// [BloomFilter.ToBytes] or [WriteFile] wrote. It does not read the bits, so it
// has no size limit.
func NewView(snapshot []byte) (*View, error) {
	s, err := parseSnapshot(snapshot, unlimited)
	if err != nil {
		return nil, err
	}
	return &View{s, reciprocalOf(s.words), &keyHasher{s.funnel}}, nil
}

// MightContain is as [BloomFilter.MightContain].
func (v *View) MightContain(key any) bool {
	found, _ := v.mightContain(key, panics)
	return found
}

// MightContainChecked is as [BloomFilter.MightContainChecked].
func (v *View) MightContainChecked(key any) (bool, error) {
	return v.mightContain(key, returnsError)
}

func (v *View) mightContain(key any, mistake onMistake) (bool, error) {
	d, err := v.keys.digest(key)
	if err != nil {
		return false, mistake.report(err)
	}
	return v.has(d), nil
}

// MightContainBatch is as [BloomFilter.MightContainBatch].
func (v *View) MightContainBatch(keys any, results []bool) error {
	b, err := v.keys.batchWithResults(keys, results)
	if err != nil {
		return err
	}
	var room [batchSize]Digest
	for from := 0; from < b.count; from += batchSize {
		v.hasAll(b.hash(room[:], from), results[from:])
	}
	return nil
}

// Stats describes the filter, by reading all of it. It is all zeros for the zero value.
func (v *View) Stats() Stats {
	var s Stats
	if v.payload != nil {
		s.add(v.summary())
	}
	return s
}

// JavaFunnel is as [BloomFilter.JavaFunnel], for a view of what [WriteFile] or
// MarshalBinary wrote.
func (v *View) JavaFunnel() string { return v.funnel.String() }

// MarshalText always fails, so that JSON cannot save a view as {}. Save its
// bytes instead.
func (View) MarshalText() ([]byte, error) {
	return nil, errorf(ErrInvalidArgument, "a View is not marshalled; save its bytes, and give those to NewView")
}

// String returns one line of the filter's statistics, for which it reads all of it.
func (v View) String() string { return describe("View", v.Stats()) }

// Format prints what String returns, whatever the verb.
func (v View) Format(s fmt.State, _ rune) { io.WriteString(s, v.String()) }

// LogValue logs what String returns.
func (v View) LogValue() slog.Value { return logLine(v) }

func (v *View) summary() summary {
	s := summary{header: v.header}
	var words [512]uint64
	for rest := v.payload; len(rest) > 0; {
		n := min(len(words), len(rest)/8)
		s.setBits += decodeWords(words[:n], rest)
		rest = rest[8*n:]
	}
	return s
}

func (v *View) hasAll(digests []Digest, results []bool) {
	if v.words > cachedWords {
		uncachedBits{header: v.header, payload: v.payload}.hasAll(digests, results)
		return
	}
	for i, d := range digests {
		results[i] = v.has(d)
	}
}

// has is bitArray.has for big-endian bytes.
func (v *View) has(d Digest) bool {
	payload, words, reciprocal := v.payload, uint64(v.words), v.reciprocal
	getBit := func(probe uint64) uint64 {
		word := wordIndex(probe, words, reciprocal)
		return uint64(payload[byteIndex(word, probe)]) >> (probe & 7)
	}
	p := v.scheme.probes(d)
	i := 0
	if v.hashes >= firstProbes {
		if getBit(p.at(0))&getBit(p.at(1))&getBit(p.at(2))&getBit(p.at(3))&1 == 0 {
			return false
		}
		i = firstProbes
	}
	all := uint64(1)
	for ; i < v.hashes; i++ {
		all &= getBit(p.at(i))
	}
	return all != 0
}

// byteIndex finds the byte of a big-endian word that has a probe's bit. Unlike
// the word, which may be unaligned, a byte never lies across two cache lines.
func byteIndex(word, probe uint64) uint64 { return 8*word + ^probe/8%8 }
