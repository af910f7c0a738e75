package bloomfilter

import (
	"encoding/json"
	"math"
	"math/bits"
	"math/rand"
	"testing"
)

// filled returns the generator's filter, holding key(from) to key(to-1).
func filled(t *testing.T, from, to int) *BloomFilter {
	f := newFilter(t, 500, 0.01)
	for i := from; i < to; i++ {
		f.Put(key(i))
	}
	return f
}

func wantSetBitsCounted(t *testing.T, f *BloomFilter) {
	t.Helper()
	want := int64(0)
	for _, b := range f.ToBytes()[headerSize:] {
		want += int64(bits.OnesCount8(b))
	}
	if got := f.Stats().SetBits; got != want {
		t.Errorf("%d set bits counted, and %d are set", got, want)
	}
}

func TestEstimatesMatchGuava(t *testing.T) {
	for _, row := range table(t, "estimates.tsv") {
		built := filled(t, 0, int(integer(t, row["keys"])))
		loaded, err := FromBytes(built.ToBytes())
		must(t, err)
		for _, f := range []*BloomFilter{built, loaded} {
			if got, want := f.ExpectedFPP(), float(t, row["fpp"]); math.Abs(got-want) > 1e-12*want {
				t.Errorf("%s keys: rate %v, want %v", row["keys"], got, want)
			}
			if got := f.ApproximateElementCount(); got != integer(t, row["count"]) {
				t.Errorf("%s keys: count %d, want %s", row["keys"], got, row["count"])
			}
		}
	}
}

func TestStatsOfAFullFilterAsJSON(t *testing.T) {
	f, err := FromBytes(unhex(t, "010300000001ffffffffffffffff"))
	must(t, err)
	got, err := json.Marshal(f.Stats())
	must(t, err)
	want := `{"bits":64,"set_bits":64,"fill_ratio":1,"hash_functions":3,"estimated_fpp":1,` +
		`"approximate_count":9223372036854775807,"bytes":8,"layers":1,"generation":0}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestStatsCombineLayers(t *testing.T) {
	var s Stats
	s.add(summary{header{mitz64, 1, 1}, 32})
	s.add(summary{header{mitz64, 2, 3}, 96})
	if want := (Stats{256, 128, 0.5, 2, s.EstimatedFPP, 44 + 67, 32, 2, 0}); s != want || math.Abs(s.EstimatedFPP-0.625) > 0.005 {
		t.Errorf("got %+v, want %+v", s, want)
	}
	if s.add(summary{header{mitz64, 2, 1}, 64}); s.ApproximateCount != math.MaxInt64 {
		t.Errorf("the count overflowed to %d", s.ApproximateCount)
	}
}

func TestAccessorsDescribeTheSnapshot(t *testing.T) {
	for name, strategy := range map[string]string{"mitz32": "MURMUR128_MITZ_32", "mitz64": "MURMUR128_MITZ_64", "legacy": "MURMUR128_MITZ_32"} {
		f := open(t, name+".bin")
		if f.BitSize() != 4800 || f.HashCount() != 7 || f.Strategy().String() != strategy || f.IsLegacy() != (name == "legacy") {
			t.Errorf("%s: %d bits, %d hashes, %v, legacy %v", name, f.BitSize(), f.HashCount(), f.Strategy(), f.IsLegacy())
		}
	}
	if zero := new(BloomFilter); zero.Stats() != (Stats{}) || zero.Strategy() != nil {
		t.Error("the zero value describes a filter")
	}
}

func randomDigest(random *rand.Rand) Digest { return Digest{random.Uint64(), random.Uint64()} }

// wantTrueEstimate puts seeded keys, and then asks about enough others to expect
// 50 false positives.
func wantTrueEstimate(t *testing.T, f *BloomFilter, keys int, factor float64) {
	t.Helper()
	random := rand.New(rand.NewSource(1))
	for range keys {
		f.Put(randomDigest(random))
	}
	estimate := f.Stats().EstimatedFPP
	trials, positives := int(50/estimate), 0
	for range trials {
		if f.MightContain(randomDigest(random)) {
			positives++
		}
	}
	if measured := float64(positives) / float64(trials); measured > factor*estimate || estimate > factor*measured {
		t.Errorf("%+v with %d keys: estimated %.3g, measured %.3g", f.bits().header(), keys, estimate, measured)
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
	_, err := Estimate(math.MaxInt, 1e-30)
	wantError(t, err, ErrTooLarge, "format")
	_, err = Estimate(1, math.NaN())
	wantError(t, err, ErrInvalidArgument)
}
