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
				a := newBitArray(header{s, 7, words})

				if a.has(d) || a.put(d, shared) != int64(len(bits)) || a.put(d, shared) != 0 || !a.has(d) || !reflect.DeepEqual(a.words, want) {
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
			a, set := newBitArray(header{s, hashes, hashes}), map[uint64]bool{}
			for n := range 400 {
				d, before := Digest{random.Uint64(), random.Uint64()}, len(set)
				for i := range hashes {
					set[s.probes(d).at(i)<<1>>1%uint64(a.header().bitSize())] = true
				}
				if newBits := int64(len(set) - before); a.has(d) != (newBits == 0) || a.put(d, n%2 == 0) != newBits {
					t.Fatalf("%v, %d hashes, key %d: wrong answer", s, hashes, n)
				}
			}
		}
	}
}

func TestASmallFilterTakesLittleMoreThanItsBits(t *testing.T) {
	const filters = 1000
	wantAllocatedAtMost(t, 260*filters, func() {
		for range filters {
			keptFilter, _ = NewBloomFilter(100, 0.01)
		}
	})
}

var keptFilter *BloomFilter
