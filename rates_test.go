package bloomfilter

import (
	"math"
	"testing"
)

func TestEstimatedRateIsWithinThreeTimesTheMeasuredOne(t *testing.T) {
	for _, s := range []scheme{mitz64, mitz32} {
		for _, hashes := range []int{1, 7, 13, 23} {
			for _, words := range []int{12, 17, 64, 75, 121} {
				for _, load := range []float64{0.6, 1, 2} {
					if keys := int(load * math.Ln2 * 64 * float64(words) / float64(hashes)); !testing.Short() || load == 2 {
						wantTrueEstimate(t, emptyFilter(s, words, hashes), keys, 3)
					}
				}
			}
		}
	}
}

func TestEstimatedRateOfAPowerOfTwoBits(t *testing.T) {
	wantTrueEstimate(t, newFilter(t, 4558, 1e-6), 4558, 1.5)
}

func TestEstimatedRateKnowsWhatThe32BitStrategyReaches(t *testing.T) {
	if rate := (summary{header{mitz32, 7, 1 << 26}, 1 << 31}).trueRate(); rate != 1 {
		t.Errorf("got %v with every reachable bit set", rate)
	}
	// 100 million keys at 0.1% measure 0.164%, where Guava says 0.076%.
	s := summary{header: header{mitz32, 10, 22464981}}
	s.setBits = int64(math.Pow(0.00076, 0.1) * float64(s.bitSize()))
	if rate := s.trueRate(); math.Abs(rate/0.00164-1) > 0.05 {
		t.Errorf("got %v", rate)
	}
}
