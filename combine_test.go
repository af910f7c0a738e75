package bloomfilter

import "testing"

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
		return newBloomFilter(newBitArray(s, words, hashes))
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
		for i := 0; i < 20000; i++ {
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
