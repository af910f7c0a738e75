package bloomfilter

import (
	"math/rand"
	"reflect"
	"strings"
	"testing"
)

func TestAKeySetsGuavasBitsAndNeedsEachOfThem(t *testing.T) {
	const words = 151
	for line, row := range table(t, "hashes.tsv") {
		d := referenceDigest(t, row)
		for name, s := range schemes {
			want := make([]uint64, words)
			bits := strings.Split(row[name], ",")
			for _, text := range bits {
				want[integer(t, text)/64] |= 1 << (integer(t, text) % 64)
			}
			for _, shared := range []bool{false, true} {
				a := newBitArray(s, words, 7)

				if a.has(d) || !a.put(d, shared) || a.put(d, shared) || !a.has(d) || !reflect.DeepEqual(a.words, want) || a.setBits != int64(len(bits)) {
					t.Fatalf("row %d, %s, shared %v: wrong bits or answers", line, name, shared)
				}
				for _, text := range bits {
					bit := integer(t, text)
					a.words[bit/64] ^= 1 << (bit % 64)
					if a.has(d) {
						t.Fatalf("row %d, %s: found without bit %d", line, name, bit)
					}
					a.words[bit/64] ^= 1 << (bit % 64)
				}
			}
		}
	}
}

func TestUnrolledLoopsEqualTheObviousOnesAtEveryHashCount(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for _, s := range schemes {
		for _, hashes := range []int{1, 2, 3, 4, 5, 6, 8, 9, 20, 255} {
			a, set := newBitArray(s, hashes, hashes), map[uint64]bool{}
			for n := 0; n < 400; n++ {
				d, before := Digest{random.Uint64(), random.Uint64()}, len(set)
				for i := 0; i < hashes; i++ {
					set[s.probe(d, i)<<1>>1%uint64(a.header().bitSize())] = true
				}
				if isNew := len(set) > before; a.has(d) == isNew || a.put(d, n%2 == 0) != isNew || a.setBits != int64(len(set)) {
					t.Fatalf("%v, %d hashes, key %d: wrong answer", s, hashes, n)
				}
			}
		}
	}
}
