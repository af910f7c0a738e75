package bloomfilter

import (
	"math"
	"math/rand"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"uuid"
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
		wantError(t, refused(NewBloomFilterWithLimit(math.MaxInt, 1e-30, math.MaxInt)), ErrTooLarge, "2147483647 words")
		wantError(t, refused(NewBloomFilterWithLimit(500, 0.01, 605)), ErrTooLarge, "606", "605")
		wantError(t, refused(NewBloomFilterWithLimit(1, 0.1, 13)), ErrInvalidArgument, "13", "14")
		wantError(t, refused(NewBloomFilterWithSize(s, 0, 1, 100)), ErrInvalidArgument, "bit size is 0")
		wantError(t, refused(NewBloomFilterWithSize(s, math.MaxInt64, 1, math.MaxInt)), ErrTooLarge)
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
			for _, k := range [...]any{text[:n%20], text[:n], data[:n%20], data[:n], n, int32(n), uint32(n), int64(n), uint64(n),
				namedInt64(n), namedString(text[:n]), uuid.UUID{byte(n)}, Digest{uint64(n), 1}} {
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
	wins := make([]atomic.Int32, 3000)
	together(4, func(int) {
		for i := range wins {
			if f.Put(key(i)) {
				wins[i].Add(1)
			}
			if i > len(wins)/2 && !f.MightContain(key(i)) { // the first lookup races with Puts
				t.Errorf("lost %s", key(i))
			}
		}
	})
	for i := range wins {
		if n := wins[i].Load(); n != 1 {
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

// batches returns n seeded keys, with repeats, as every kind of slice.
func batches(n int, seed int64) []any {
	random := rand.New(rand.NewSource(seed))
	strings, slices, mixed := make([]string, n), make([][]byte, n), make([]any, n)
	ints, int32s, uint32s, int64s, uint64s := make([]int, n), make([]int32, n), make([]uint32, n), make([]int64, n), make([]uint64, n)
	for i := range strings {
		v := random.Intn(n) - n/2
		strings[i], slices[i], mixed[i] = key(v), []byte(key(v)), []any{v, key(v)}[i%2]
		ints[i], int32s[i], uint32s[i], int64s[i], uint64s[i] = v<<uint(i%2*30), int32(v), uint32(v), int64(v), uint64(v)
	}
	named, uuids, digests := make([]namedInt64, n), make([]uuid.UUID, n), make([]Digest, n)
	for i := range named {
		named[i], digests[i] = namedInt64(int64s[i]), murmur3(slices[i])
		copy(uuids[i][:], slices[i])
	}
	return []any{named, uuids, digests, strings, slices, mixed, ints, int32s, uint32s, int64s, uint64s}
}

func TestBatchesEqualOneCallPerKey(t *testing.T) {
	for _, s := range schemes {
		for _, c := range []struct{ keys, words int }{{0, 1}, {1, 1}, {putsPerLock + 1, 5}, {batchSize, 20}, {1000, 75}, {2*batchSize + 3, cachedWords + 1}} {
			batched, single := emptyFilter(s, c.words, 7), emptyFilter(s, c.words, 7)
			if c.words > cachedWords { // three bits in four set, so that misses drop out at every probe
				random := rand.New(rand.NewSource(1))
				for i := range single.bits().words {
					single.bits().words[i] = random.Uint64() | random.Uint64()
				}
				batched = single.Copy()
			}
			for kind, keys := range batches(c.keys, 1) {
				if c.words < cachedWords {
					batched.Clear()
					single.Clear()
				}
				want := 0
				for i := 0; i < c.keys; i++ {
					if single.Put(reflect.ValueOf(keys).Index(i).Interface()) {
						want++
					}
				}
				if got, err := batched.PutBatch(keys); err != nil || got != want || batched.Stats() != single.Stats() {
					t.Fatalf("%v, %d of %T: %d changed, want %d; error %v", s, c.keys, keys, got, want, err)
				}
				results := make([]bool, c.keys+1)
				results[c.keys] = true
				for _, asked := range []any{keys, batches(c.keys, 2)[kind]} {
					must(t, batched.MightContainBatch(asked, results))
					for i, got := range results {
						if got != (i == c.keys || single.MightContain(reflect.ValueOf(asked).Index(i).Interface())) {
							t.Fatalf("%v, %d of %T: result %d is %v", s, c.keys, keys, i, got)
						}
					}
				}
			}
			if !batched.Equal(single) {
				t.Fatalf("%v, %d keys: the bits differ", s, c.keys)
			}
		}
	}
}

func TestBadBatchesChangeNothing(t *testing.T) {
	f, results := open(t, "mitz64_empty.bin"), make([]bool, 200)
	lateMistake := append(batches(100, 1)[5].([]any), unprintable{})
	for _, keys := range []any{nil, "one key", []byte("one key"), []float64{1}, []any{nil}, [1]int{1}, uuid.UUID{}, lateMistake} {
		_, err := f.PutBatch(keys)
		wantError(t, err, ErrUnsupportedKey)
		wantError(t, f.MightContainBatch(keys, results), ErrUnsupportedKey)
	}
	wantError(t, f.MightContainBatch([]int{1, 2}, results[:1]), ErrInvalidArgument, "2 keys", "for 1")
	wantBytes(t, f.ToBytes(), fixture(t, "mitz64_empty.bin"))

	_, err := new(BloomFilter).PutBatch([]int{1})
	wantError(t, err, ErrUninitialized)
	wantError(t, new(BloomFilter).MightContainBatch([]int{1}, results), ErrUninitialized)
}

func TestBatchesDoNotAllocate(t *testing.T) {
	f, results := newFilter(t, 1000, 0.01), make([]bool, 200)
	for _, keys := range batches(200, 1) {
		wantNoAllocs(t, func() {
			f.PutBatch(keys)
			f.MightContainBatch(keys, results)
		})
	}
}

func TestMergeMatchesGuavasPutAll(t *testing.T) {
	for _, queried := range []bool{false, true} {
		f, other := filled(t, 0, 600), filled(t, 550, 800)
		if queried {
			wantKeys(t, f, 0, 600)
		}
		must(t, f.Merge(other))
		must(t, f.Merge(f))
		wantBytes(t, f.ToBytes(), fixture(t, "merged.bin"))
		wantBytes(t, other.ToBytes(), filled(t, 550, 800).ToBytes())
		wantSetBitsCounted(t, f)
	}
}

func TestIntersectKeepsExactlyTheCommonBits(t *testing.T) {
	f, other := filled(t, 0, 300), filled(t, 200, 500)
	want := f.ToBytes()
	for i, b := range other.ToBytes() {
		want[i] &= b
	}
	must(t, f.Intersect(other))
	wantBytes(t, f.ToBytes(), want)
	wantKeys(t, f, 200, 300)
	wantSetBitsCounted(t, f)
}

func TestCopyIsEqualAndIndependent(t *testing.T) {
	for name := range schemes {
		f := open(t, name+".bin")
		wantKeys(t, f, 0, 600)
		c := f.Copy()
		if !c.Equal(f) || !f.Equal(f) {
			t.Errorf("%s: a copy differs", name)
		}
		f.Clear()
		unqueried := c.Copy()
		if unqueried.Clear(); !unqueried.Equal(f) || c.Equal(f) || !c.IsCompatible(f) || f.MightContain(key(0)) {
			t.Errorf("%s: wrong after Clear", name)
		}
		wantBytes(t, f.ToBytes(), fixture(t, name+"_empty.bin"))
		wantKeys(t, c, 0, 600)
		wantSetBitsCounted(t, f)
		wantSetBitsCounted(t, c)
	}
}

func TestMismatchesAreNamedAndChangeNothing(t *testing.T) {
	sized := func(s scheme, words, hashes int) *BloomFilter {
		return emptyFilter(s, words, hashes)
	}
	for _, c := range []struct {
		other    *BloomFilter
		sentinel error
		mention  string
	}{
		{sized(mitz64, 75, 7), ErrIncompatible, "strategy is MURMUR128_MITZ_32 and MURMUR128_MITZ_64"},
		{sized(legacy32, 75, 7), ErrIncompatible, "and legacy MURMUR128_MITZ_32"},
		{sized(mitz32, 76, 7), ErrIncompatible, "bit size is 4800 and 4864"},
		{sized(mitz32, 75, 6), ErrIncompatible, "hash count is 7 and 6"},
		{new(BloomFilter), ErrUninitialized, ""},
		{nil, ErrInvalidArgument, "nil"},
	} {
		f := open(t, "mitz32.bin")
		wantError(t, f.Merge(c.other), c.sentinel, c.mention)
		wantError(t, f.Intersect(c.other), c.sentinel, c.mention)
		if f.IsCompatible(c.other) || open(t, "mitz32_empty.bin").Equal(c.other) {
			t.Errorf("accepted despite %q", c.mention)
		}
		wantBytes(t, f.ToBytes(), fixture(t, "mitz32.bin"))
	}
}

func TestOppositeMergesDoNotDeadlock(t *testing.T) {
	pair := []*BloomFilter{filled(t, 0, 600), filled(t, 550, 800)}
	together(4, func(g int) {
		for range 20000 {
			if err := pair[g%2].Merge(pair[1-g%2]); err != nil {
				t.Error(err)
			}
		}
	})
	for _, f := range pair {
		wantBytes(t, f.ToBytes(), fixture(t, "merged.bin"))
	}
}

func TestEqualSeesEveryWord(t *testing.T) {
	f := open(t, "mitz64.bin")
	for i := range f.bits().words {
		other := f.Copy()
		if other.bits().words[i] ^= 1; f.Equal(other) {
			t.Errorf("word %d is not compared", i)
		}
	}
}

type batchFilter interface {
	Filter
	PutIfAbsentBatch(keys any, added []bool) error
}

func TestPutIfAbsentBatchSaysWhichKeysWereNew(t *testing.T) {
	clock := newClock()
	for _, f := range []batchFilter{newFilter(t, 1000, 1e-9), newScalable(t, 10, 1e-9), newRotating(t, 10, 1e-9, clock)} {
		putNumbers(f, 0, 100)
		keys := make([]int64, 700)
		for i := range keys {
			keys[i] = int64(i % 300)
		}
		added := make([]bool, len(keys)+1)
		for i := range added {
			added[i] = true
		}
		wantError(t, f.PutIfAbsentBatch(keys, added[:699]), ErrInvalidArgument, "700 keys")
		wantError(t, f.PutIfAbsentBatch(keys, nil), ErrInvalidArgument)
		wantError(t, f.PutIfAbsentBatch([]any{keys[200], 1.5}, added), ErrUnsupportedKey)
		must(t, f.PutIfAbsentBatch(keys, added))
		for i, got := range added {
			if want := i >= 100 && i < 300 || i == len(keys); got != want {
				t.Fatalf("%v: added[%d] is %v", f, i, got)
			}
		}
		wantNumbers(t, f, 0, 300)
	}
	for _, f := range []batchFilter{new(BloomFilter), new(ScalableFilter), new(RotatingFilter)} {
		wantError(t, f.PutIfAbsentBatch([]int{1}, make([]bool, 1)), ErrUninitialized)
	}
}
