package bloomfilter

import (
	"math"
	"math/rand"
	"testing"
)

// The rate of one small layer is mostly luck, so this averages over many.
func TestLayersHoldTheirShareOfTheRate(t *testing.T) {
	if testing.Short() {
		t.Skip("measures rates over many lookups")
	}
	random := rand.New(rand.NewSource(1))
	for _, rate := range []float64{0.5, 1e-2, 1e-3, 2e-4} { // the last has two blocks a key
		for _, keys := range []int64{30, 100, 5000} {
			const filters = 20
			g, trials, positives := growth{keys, rate, noCap}, int(3/(rate*firstShare)), 0
			for i := range filters {
				l := g.first()
				for n := g.design(0).capacity(int64(len(l[0].words))); n > 0; n-- {
					l[0].add(randomDigest(random), i%2 == 0)
				}
				for range trials {
					if l.has(randomDigest(random)) {
						positives++
					}
				}
			}
			wantRate(t, positives, filters*trials, rate*firstShare)
		}
	}
}

// No test can count to 1e15, so this overfills layers that have a low rate's
// design until their rate shows, and checks the formula that sized them.
func TestManyBlocksAKeyMeasureWhatTheFormulaSays(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for _, rate := range []float64{1e-6, 1e-9, 1e-15} {
		const trials = 200000
		l, positives := growth{20000, rate, noCap}.first(), 0
		for l[0].summary().trueRate() < 2e-3 {
			for range 500 {
				l[0].add(randomDigest(random), false)
			}
		}
		for range trials {
			if l.has(randomDigest(random)) {
				positives++
			}
		}
		if want := trials * l[0].summary().trueRate(); math.Abs(float64(positives)-want) > 5*math.Sqrt(want) {
			t.Errorf("%d blocks a key: %d false positives, want %.0f", l[0].hashes/blockWords, positives, want)
		}
	}
}

// Memory is at its worst just as a layer opens.
func TestMemoryStaysWithinItsBoundAtEveryRateAndStart(t *testing.T) {
	worst := 0.0
	for rate := 1e-2; rate >= 1e-15; rate /= 1.7 {
		for _, start := range []int64{1, 7, 100, 999, 1000, 10000, 1e6} {
			g := growth{start, rate, noCap}
			h, capacity := g.size(generationSize{}, start)
			l, held, bits, total := layers{}, int64(0), int64(0), 0.0
			for ; held < 1e9 && 2*int64(h.words) < maxLayerWords; h, capacity, _ = g.next(l.size()) {
				blocks := float64(h.hashes / blockWords)
				bits, total = bits+h.bitSize(), total+math.Pow(blockRate(float64(capacity)*blocks*blockWords/float64(h.words)), blocks)
				if keys := int64(max(float64(held), 1000)); len(l) > 0 && held+capacity >= 1000 {
					fixed, _ := optimalSize(keys, rate)
					worst = max(worst, float64(bits)/float64(fixed))
				}
				if worst > 5.5 || total > rate {
					t.Fatalf("from %d at %v, with %d keys: %.2f times the memory, at a rate of %v", start, rate, held, worst, total)
				}
				l, held = append(l, &layer{capacity: capacity}), held+capacity
			}
		}
	}
	t.Logf("at worst %.2f times", worst)
}

func TestRealFiltersAtLowRatesAreSmall(t *testing.T) {
	for _, rate := range []float64{1e-2, 1e-9, 1e-12, 1e-15} {
		f := newScalable(t, 1000, rate)
		putNumbers(f, 0, 32000)
		wantNumbers(t, f, 0, 32000)
		if fixed, _ := optimalSize(32000, rate); float64(f.Stats().Bits) > 5.5*float64(fixed) || f.Stats().EstimatedFPP > rate {
			t.Errorf("at %v: %v", rate, f)
		}
	}
	_, err := newGrowth(10e6, 1e-9, 0, 2)
	must(t, err)
}
