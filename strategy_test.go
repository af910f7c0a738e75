package bloomfilter

import (
	"math"
	"math/rand"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// positions lists the bits that the rows' keys select, as the fixtures do.
func positions(t *testing.T, rows []map[string]string, s scheme, words uint64) string {
	set := map[uint64]bool{}
	for _, row := range rows {
		for i := range 7 {
			probe := s.probes(referenceDigest(t, row)).at(i)
			set[64*wordIndex(probe, words, reciprocalOf(int(words)))+probe%64] = true
		}
	}
	var sorted []uint64
	for position := range set {
		sorted = append(sorted, position)
	}
	slices.Sort(sorted)
	texts := make([]string, len(sorted))
	for i, position := range sorted {
		texts[i] = strconv.FormatUint(position, 10)
	}
	return strings.Join(texts, ",")
}

func TestPositionsMatchGuavaPastFourBillionBits(t *testing.T) {
	for _, row := range table(t, "large.tsv") {
		words := uint64(integer(t, row["words"]))
		if got := positions(t, table(t, "hashes.tsv"), schemes[row["scheme"]], words); got != row["positions"] {
			t.Errorf("%s: positions differ", row["scheme"])
		}
	}
}

func TestWordIndexEqualsTheRemainder(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	sizes := []uint64{maxWords}
	for shift := uint(1); shift < 31; shift++ {
		sizes = append(sizes, 1<<shift-1, 1<<shift, 1<<shift+1, 1+uint64(random.Int63n(1<<shift)))
	}
	for _, words := range sizes {
		m := 64 * words
		check := func(probe uint64) {
			if got, want := wordIndex(probe, words, reciprocalOf(int(words))), probe&math.MaxInt64%m/64; got != want {
				t.Fatalf("probe %#x in %d words: got %d, want %d", probe, words, got, want)
			}
		}
		// The quotient is least exact at the top, and changes at multiples of m.
		top := math.MaxInt64 / m * m
		for _, edge := range []uint64{0, m, 1 << 31, 1 << 32, top - m, top, 1 << 63, 1<<63 + top} {
			for delta := -65; delta <= 65; delta++ {
				check(edge + uint64(delta))
			}
		}
		for range 2000 {
			multiple := uint64(random.Int63()) / m * m
			check(multiple)
			check(multiple - 1)
			check(random.Uint64())
		}
	}
}
