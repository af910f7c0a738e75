package bloomfilter

import (
	"math"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAnswersAndSnapshotsMatchGuava(t *testing.T) {
	for _, row := range table(t, "filters.tsv") {
		name := row["scheme"]
		for _, queried := range []bool{false, true} {
			f := open(t, name+"_empty.bin")
			if queried && f.MightContain(key(0)) {
				t.Errorf("%s: an empty filter holds a key", name)
			}
			for i, want := range row["puts"] {
				if f.Put(key(i%600)) != (want == '1') {
					t.Fatalf("%s: put %d differs from Guava's", name, i)
				}
			}
			wantBytes(t, f.ToBytes(), fixture(t, name+".bin"))
			loaded := open(t, name+".bin")
			for i, want := range row["lookups"] {
				if f.MightContain(key(i)) != (want == '1') || loaded.MightContain(key(i)) != (want == '1') {
					t.Fatalf("%s: lookup %d differs from Guava's", name, i)
				}
			}
		}
	}
}

func TestNewFiltersEqualGuavasEmptyOnes(t *testing.T) {
	wantBytes(t, newFilter(t, 500, 0.01).ToBytes(), fixture(t, "mitz64_empty.bin"))
	f, err := NewBloomFilterWithStrategy(500, 0.01, &Murur128Mitz32{})
	must(t, err)
	wantBytes(t, f.ToBytes(), fixture(t, "mitz32_empty.bin"))
	f, err = NewBloomFilterWithSize(&Murur128Mitz64{}, 74*64+1, 7, 606)
	must(t, err)
	wantBytes(t, f.ToBytes(), fixture(t, "mitz64_empty.bin"))
}

func TestConstructorsNameWhatTheyRefuse(t *testing.T) {
	refused := func(_ *BloomFilter, err error) error { return err }
	s := &Murur128Mitz64{}
	wantAllocatedAtMost(t, 1<<20, func() {
		for _, rate := range []float64{0, 1, -0.1, 1.5, math.NaN(), math.Inf(1)} {
			wantError(t, refused(NewBloomFilter(10, rate)), ErrInvalidArgument, "error rate", "below 1")
		}
		for _, strategy := range []Strategy{nil, (*Murur128Mitz32)(nil), (*Murur128Mitz64)(nil)} {
			wantError(t, refused(NewBloomFilterWithStrategy(10, 0.1, strategy)), ErrInvalidArgument, "strategy is nil")
		}
		wantError(t, refused(NewBloomFilter(-1, 0.1)), ErrInvalidArgument, "-1", "negative")
		wantError(t, refused(NewBloomFilter(1, 0.9)), ErrInvalidArgument, "zero bits")
		wantError(t, refused(NewBloomFilter(1, 1e-80)), ErrInvalidArgument, "266 hash functions")
		wantError(t, refused(NewBloomFilter(60e6, 0.01)), ErrTooLarge, "67108864", "NewBloomFilterWithLimit")
		wantError(t, refused(NewBloomFilterWithLimit(noLimit, 1e-30, noLimit)), ErrTooLarge, "2147483647 words")
		wantError(t, refused(NewBloomFilterWithLimit(500, 0.01, 605)), ErrTooLarge, "606", "605")
		wantError(t, refused(NewBloomFilterWithLimit(1, 0.1, 13)), ErrInvalidArgument, "13", "14")
		wantError(t, refused(NewBloomFilterWithSize(s, 0, 1, 100)), ErrInvalidArgument, "bit size is 0")
		wantError(t, refused(NewBloomFilterWithSize(s, math.MaxInt64, 1, noLimit)), ErrTooLarge)
		wantError(t, refused(NewBloomFilterWithSize(s, 64, 0, 100)), ErrInvalidArgument, "hash count is 0")
		wantError(t, refused(NewBloomFilterWithSize(s, 64, 256, 100)), ErrInvalidArgument, "hash count is 256")
	})
	must(t, refused(NewBloomFilterWithSize(s, 64, 255, 14)))
}

func wantUninitialized(t *testing.T, f Filter) {
	_, err := f.PutChecked("a")
	wantError(t, err, ErrUninitialized)
	_, err = f.MightContainChecked("a")
	wantError(t, err, ErrUninitialized)
	wantPanic(t, ErrUninitialized, func() { f.Put("a") })
	wantPanic(t, ErrUninitialized, func() { f.MightContain("a") })
}

func TestZeroValueFailsClearly(t *testing.T) {
	var f BloomFilter
	wantPanic(t, ErrUninitialized, func() { f.ToBytes() })
	wantUninitialized(t, &f)
}

func TestPutAndLookupDoNotAllocate(t *testing.T) {
	text := strings.Repeat("x", 5000)
	data := []byte(text)
	for name := range schemes {
		f, n := open(t, name+".bin"), 1000
		wantNoAllocs(t, func() {
			n += 17 // past the small integers that Go boxes for free
			for _, k := range [...]interface{}{text[:n%20], text[:n], data[:n%20], data[:n], n, int32(n), uint32(n), int64(n), uint64(n),
				namedInt64(n), namedString(text[:n]), uuid{byte(n)}, Digest{uint64(n), 1}} {
				f.Put(k)
				f.MightContain(k)
				f.PutChecked(k)
				f.MightContainChecked(k)
			}
		})
	}
}

// wantOneWinner races Puts of the same keys, at a rate too low for a false positive.
func wantOneWinner(t *testing.T, f Filter) {
	wins := make([]int32, 3000)
	together(4, func(int) {
		for i := range wins {
			if f.Put(key(i)) {
				atomic.AddInt32(&wins[i], 1)
			}
			if i > len(wins)/2 && !f.MightContain(key(i)) { // the first lookup races with Puts
				t.Errorf("lost %s", key(i))
			}
		}
	})
	for i, n := range wins {
		if n != 1 {
			t.Fatalf("%d Puts of %s returned true", n, key(i))
		}
	}
}

func TestExactlyOneRacingPutWins(t *testing.T) {
	wantOneWinner(t, newFilter(t, 100000, 1e-6))
}

func TestConcurrentFillEqualsGuavasSequentialOne(t *testing.T) {
	for name := range schemes {
		f := open(t, name+"_empty.bin")
		together(6, func(g int) {
			for i := g; i < 600; i += 6 {
				f.Put(key(i))
			}
		})
		wantBytes(t, f.ToBytes(), fixture(t, name+".bin"))
	}
}

// putNumbers puts the numbers from from to to-1, as int64.
func putNumbers(f Filter, from, to int) {
	for i := from; i < to; i++ {
		f.Put(int64(i))
	}
}

func wantNumbers(t *testing.T, f Filter, from, to int) {
	t.Helper()
	for i := from; i < to; i++ {
		if !f.MightContain(int64(i)) {
			t.Fatalf("lost %d", i)
		}
	}
}

// falsePositives counts the positives among negative numbers, which no test puts.
func falsePositives(f Filter, trials int) (positives int) {
	for i := 1; i <= trials; i++ {
		if f.MightContain(int64(-i)) {
			positives++
		}
	}
	return positives
}

// wantRate checks a count of false positives against a bound, allowing four
// standard deviations.
func wantRate(t *testing.T, positives, trials int, atMost float64) {
	t.Helper()
	if mean := atMost * float64(trials); float64(positives) > mean+4*math.Sqrt(mean) {
		t.Errorf("%d false positives in %d: rate %.3g, want at most %.3g", positives, trials, float64(positives)/float64(trials), atMost)
	}
}

func TestMeasuredRateIsTheRequestedOne(t *testing.T) {
	const keys, trials = 50000, 300000
	for _, rate := range []float64{0.03, 0.01, 0.001} {
		f := newFilter(t, keys, rate)
		putNumbers(f, 0, keys)
		wantRate(t, falsePositives(f, trials), trials, rate)
	}
}
