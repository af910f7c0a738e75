package bloomfilter

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestWholeFilterLoopsEqualTheObviousOnesAtEveryLength(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for words := 1; words <= 40; words++ {
		for _, op := range []setOperation{union, intersection} {
			f, other := emptyFilter(mitz64, words, 3), emptyFilter(mitz64, words, 3)
			if random.IntN(2) == 0 {
				f.MightContain("so that its words are shared")
			}
			want := make([]uint64, words)
			for i := range want {
				a, b := random.Uint64(), random.Uint64()
				f.bits().words[i], other.bits().words[i] = a, b
				want[i] = map[setOperation]uint64{union: a | b, intersection: a & b}[op]
			}
			must(t, map[setOperation]func(*BloomFilter) error{union: f.Merge, intersection: f.Intersect}[op](other))
			if !slices.Equal(f.bits().words, want) {
				t.Fatalf("%d words: got %x, want %x", words, f.bits().words, want)
			}
			f.Put("before it is counted")
			wantSetBitsCounted(t, f.Copy())
			wantSetBitsCounted(t, f)
			f.Put("after")
			wantSetBitsCounted(t, f)
		}
	}
}
