package bloomfilter

import (
	"math"
	"math/rand"
	"testing"
)

func randomDigest(random *rand.Rand) Digest { return Digest{random.Uint64(), random.Uint64()} }

// wantTrueEstimate puts seeded keys, and then asks about enough others to expect
// 50 false positives.
func wantTrueEstimate(t *testing.T, a *bitArray, keys int, factor float64) {
	t.Helper()
	random := rand.New(rand.NewSource(1))
	for i := 0; i < keys; i++ {
		a.put(randomDigest(random), false)
	}
	estimate := newBloomFilter(a).Stats().EstimatedFPP
	trials, positives := int(50/estimate), 0
	for i := 0; i < trials; i++ {
		if a.has(randomDigest(random)) {
			positives++
		}
	}
	if measured := float64(positives) / float64(trials); measured > factor*estimate || estimate > factor*measured {
		t.Errorf("%+v with %d keys: estimated %.3g, measured %.3g", a.header(), keys, estimate, measured)
	}
}

func TestEstimatedRateIsWithinThreeTimesTheMeasuredOne(t *testing.T) {
	for _, s := range []scheme{mitz64, mitz32} {
		for _, hashes := range []int{1, 7, 13, 23} {
			for _, words := range []int{12, 17, 64, 75, 121} {
				for _, load := range []float64{0.6, 1, 2} {
					if keys := int(load * math.Ln2 * 64 * float64(words) / float64(hashes)); !testing.Short() || load == 2 {
						wantTrueEstimate(t, newBitArray(s, words, hashes), keys, 3)
					}
				}
			}
		}
	}
}

func TestEstimatedRateOfAPowerOfTwoBits(t *testing.T) {
	wantTrueEstimate(t, newFilter(t, 4558, 1e-6).bits(), 4558, 1.5)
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

func TestEstimateDescribesTheFilterWhenFull(t *testing.T) {
	for _, rate := range []float64{0.03, 1e-7} {
		want, err := Estimate(2000, rate)
		must(t, err)
		f := newFilter(t, 2000, rate)
		putNumbers(f, 0, 2000)
		if got := f.Stats(); got.Bits != want.Bits || got.HashFunctions != want.HashFunctions || want.ApproximateCount != 2000 ||
			f.SerializedSize() != want.Bytes+6 || f.SerializedSize() != int64(len(f.ToBytes())) ||
			math.Abs(got.FillRatio-want.FillRatio) > 0.01 || math.Abs(got.EstimatedFPP/want.EstimatedFPP-1) > 0.2 {
			t.Errorf("got %+v, estimated %+v", got, want)
		}
	}
	wantAllocatedAtMost(t, 4<<10, func() {
		if s, err := Estimate(300e6, 0.001); err != nil || s.Bits != 4313276288 {
			t.Errorf("got %+v, %v", s, err)
		}
	})
	_, err := Estimate(noLimit, 1e-30)
	wantError(t, err, ErrTooLarge, "format")
	_, err = Estimate(1, math.NaN())
	wantError(t, err, ErrInvalidArgument)
}
