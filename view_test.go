package bloomfilter

import (
	"math/rand"
	"testing"
)

func TestViewsAnswerAsGuavaDoesAtAnyAlignment(t *testing.T) {
	for _, row := range table(t, "filters.tsv") {
		name, newView := row["scheme"]+".bin", NewView
		if row["scheme"] == "legacy" {
			newView = NewLegacyView
		}
		for offset := range 8 {
			data := append(make([]byte, offset), fixture(t, name)...)[offset:]
			v, err := newView(data)
			must(t, err)
			for i, want := range row["lookups"] {
				if v.MightContain(key(i)) != (want == '1') {
					t.Fatalf("%s at offset %d: lookup %d differs from Guava's", name, offset, i)
				}
			}
			if wantBytes(t, data, fixture(t, name)); v.Stats() != open(t, name).Stats() {
				t.Errorf("%s: %+v", name, v.Stats())
			}
		}
	}
}

func TestViewsAnswerAsFiltersDoAtEverySizeAndHashCount(t *testing.T) {
	random, keys := rand.New(rand.NewSource(1)), batches(batchSize+100, 1)[2].([]Digest)
	for _, words := range []int{1, 700, cachedWords + 1} {
		data := randomSnapshot(words)
		for i := headerSize; i < len(data); i++ {
			data[i] |= byte(random.Uint32())
		}
		for _, hashes := range []byte{1, 3, 4, 5, 9} {
			for ordinal := range byte(2) {
				data[0], data[1] = ordinal, hashes
				f, err := FromBytes(data)
				must(t, err)
				v, err := NewView(data)
				must(t, err)
				results := make([]bool, len(keys))
				must(t, v.MightContainBatch(keys, results))
				for i, k := range keys {
					if want := f.MightContain(k); v.MightContain(k) != want || results[i] != want {
						t.Fatalf("%+v: key %d is not %v", v.header, i, want)
					}
				}
			}
		}
	}
}

func TestViewsCopyNothingAndFailAsFiltersDo(t *testing.T) {
	data, results := randomSnapshot(1<<20), make([]bool, 2)
	wantAllocatedAtMost(t, 4<<10, func() {
		v, err := NewView(data)
		must(t, err)
		v.MightContain("a")
		v.MightContainBatch([]int{1, 2}, results)
		v.Stats()
		DetectLoop(data, []int{1, 2})
	})
	wantTruncationsRefused(t, fixture(t, "mitz64.bin"), func(data []byte) error {
		_, err := NewView(data)
		return err
	})
	v, _ := NewView(data)
	wantPanic(t, ErrUnsupportedKey, func() { v.MightContain(1.5) })
	wantPanic(t, ErrUninitialized, func() { new(View).MightContain(1) })
	_, err := v.MightContainChecked(nil)
	wantError(t, err, ErrUnsupportedKey)
	wantError(t, v.MightContainBatch([]int{1, 2, 3}, results), ErrInvalidArgument)
	wantError(t, new(View).MightContainBatch([]int{1}, results), ErrUninitialized)
}
