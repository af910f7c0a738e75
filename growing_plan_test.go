package bloomfilter

import (
	"math/rand"
	"testing"
)

// The rate of one small layer is mostly luck, so this averages over many. The
// textbook size fails it.
func TestSmallLayersHoldTheirRates(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for _, rate := range []float64{0.1, 1e-2, 1e-3, 1e-4} {
		for _, keys := range []int64{1, 3, 10, 100} {
			const layers, trials = 100, 4000
			g, positives := growth{keys, rate, noCap}, 0
			for i := 0; i < layers; i++ {
				s := newStack(g)
				for s.held < s.capacity {
					s.put(g, Digest{random.Uint64(), random.Uint64()}, false)
				}
				for j := 0; j < trials; j++ {
					if s.layers.has(Digest{random.Uint64(), random.Uint64()}) {
						positives++
					}
				}
				if words := len(s.layers[0].words); words%2 == 0 {
					t.Fatalf("a layer has %d words", words)
				}
			}
			wantRate(t, positives, layers*trials, rate*firstShare)
		}
	}
}

func TestPlansStayWithinRateAndMemoryAtAnyScale(t *testing.T) {
	g := growth{10000, 0.01, noCap}
	var held, used int64
	var rate float64
	for layer, keys := 0, g.keys; layer < 30; layer++ {
		words, capacity := g.size(layer, keys, used)
		_, hashes := g.target(layer)
		used, rate = used+8*words, rate+layerRate(capacity, words, hashes)
		if words > maxLayerWords || capacity <= keys/4 || rate > g.rate {
			t.Fatalf("layer %d: %d words for %d keys, at a total rate of %v", layer, words, capacity, rate)
		}
		// Memory is at its worst just as a layer opens.
		if rightSized, _ := optimalSize(held, g.rate); layer >= 3 && held <= 1000*g.keys && used > 4*rightSized/8 {
			t.Errorf("layer %d: %d bytes for %d keys", layer, used, held)
		}
		held, keys = held+capacity, 2*capacity
	}
}
