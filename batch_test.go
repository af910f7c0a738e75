package bloomfilter

import (
	"math/rand"
	"reflect"
	"testing"
)

// batches returns n seeded keys, with repeats, as every kind of slice.
func batches(n int, seed int64) []interface{} {
	random := rand.New(rand.NewSource(seed))
	strings, slices, mixed := make([]string, n), make([][]byte, n), make([]interface{}, n)
	ints, int32s, uint32s, int64s, uint64s := make([]int, n), make([]int32, n), make([]uint32, n), make([]int64, n), make([]uint64, n)
	for i := range strings {
		v := random.Intn(n) - n/2
		strings[i], slices[i], mixed[i] = key(v), []byte(key(v)), []interface{}{v, key(v)}[i%2]
		ints[i], int32s[i], uint32s[i], int64s[i], uint64s[i] = v<<uint(i%2*30), int32(v), uint32(v), int64(v), uint64(v)
	}
	named, uuids, digests := make([]namedInt64, n), make([]uuid, n), make([]Digest, n)
	for i := range named {
		named[i], digests[i] = namedInt64(int64s[i]), murmur3(slices[i])
		copy(uuids[i][:], slices[i])
	}
	return []interface{}{named, uuids, digests, strings, slices, mixed, ints, int32s, uint32s, int64s, uint64s}
}

func TestBatchesEqualOneCallPerKey(t *testing.T) {
	for _, s := range schemes {
		for _, c := range []struct{ keys, words int }{{0, 1}, {1, 1}, {putsPerLock + 1, 5}, {batchSize, 20}, {1000, 75}, {2*batchSize + 3, cachedWords + 1}} {
			batched, single := newBloomFilter(newBitArray(s, c.words, 7)), newBloomFilter(newBitArray(s, c.words, 7))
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
				for _, asked := range []interface{}{keys, batches(c.keys, 2)[kind]} {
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
	lateMistake := append(batches(100, 1)[5].([]interface{}), unprintable{})
	for _, keys := range []interface{}{nil, "one key", []byte("one key"), []float64{1}, []interface{}{nil}, [1]int{1}, uuid{}, lateMistake} {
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
