package bloomfilter

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"math"
	"math/bits"
	"strings"
	"testing"
)

type saveable interface {
	Filter
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
	PutBatch(keys any) (int, error)
	MightContainBatch(keys any, results []bool) error
}

func marshal(t testing.TB, f encoding.BinaryMarshaler) []byte {
	t.Helper()
	data, err := f.MarshalBinary()
	must(t, err)
	return data
}

// reseal returns a copy of data with its size and checksum made right.
func reseal(data []byte) []byte {
	data = append([]byte(nil), data...)
	if end := len(data) - 4; end >= 13 {
		binary.BigEndian.PutUint64(data[5:], uint64(len(data)))
		binary.BigEndian.PutUint32(data[end:], crc32.ChecksumIEEE(data[:end]))
	}
	return data
}

// goldenFilters returns the filters in testdata, of either version: the numbers 0
// to 99, of which the rotating one got the last 30 in its second window.
func goldenFilters(t testing.TB, clock *fakeClock) map[string]saveable {
	scalable, rotating := newScalable(t, 20, 0.01), newRotating(t, 20, 0.01, clock, WithMaxBytes(1<<20))
	lowRate := newScalable(t, 20, 1e-9)
	putNumbers(scalable, 0, 100)
	putNumbers(lowRate, 0, 100)
	putNumbers(rotating, 0, 70)
	clock.advance(window + 5)
	putNumbers(rotating, 70, 100)
	return map[string]saveable{"scalable_v2.bin": scalable, "scalable_low_rate_v2.bin": lowRate, "rotating_v2.bin": rotating}
}

func restoreGolden(t *testing.T, name string, clock *fakeClock) (f saveable) {
	if f = new(ScalableFilter); strings.HasPrefix(name, "rotating") {
		f = newRotating(t, 20, 0.01, clock)
	}
	must(t, f.UnmarshalBinary(testdata(t, name)))
	wantNumbers(t, f, 0, 100)
	return f
}

func TestGoldenFilesOpenAndCarryOnLikeTheOriginals(t *testing.T) {
	for name := range goldenFilters(t, newClock()) {
		clock := newClock()
		original := goldenFilters(t, clock)[name]
		wantBytes(t, marshal(t, original), testdata(t, name))
		restored := restoreGolden(t, name, clock)
		for round := 1; round < 4; round++ {
			putNumbers(restored, 1000*round, 1000*round+500)
			putNumbers(original, 1000*round, 1000*round+500)
			wantBytes(t, marshal(t, restored), marshal(t, original))
			clock.advance(window)
		}
	}
}

// The documented layout, a bit at a time.
func TestSavedLayersHaveTheDocumentedBits(t *testing.T) {
	data := testdata(t, "scalable_low_rate_v2.bin")[13+24+8:]
	blocks, perKey := uint64(binary.BigEndian.Uint32(data[2:])/8), int(data[1]/8)
	want := make([]byte, 64*blocks)
	for k := range int64(20) {
		d := murmur3(GetBytes(k))
		for range perKey {
			block, _ := bits.Mul64(d.h1, blocks)
			for word := range uint64(8) {
				bit := 512*block + 64*word + d.h2>>(6*word)%64
				want[bit/8^7] |= 1 << (bit % 8)
			}
			d = finalize(d.h1+0x9E3779B97F4A7C15, d.h2)
		}
	}
	wantBytes(t, data[:6+len(want)], append([]byte{2, 32, 0, 0, 0, byte(8 * blocks)}, want...))
}

func TestVersion1OpensGrowsAndSavesAgain(t *testing.T) {
	for _, name := range []string{"scalable_v1.bin", "rotating_v1.bin"} {
		clock := newClock()
		clock.advance(window + 5)
		f := restoreGolden(t, name, clock)
		wantDamageRefused(t, testdata(t, name), f.UnmarshalBinary)
		for _, keys := range []int{100, 130, 20000} {
			putNumbers(f, 100, keys)
			before := f.Stats()
			must(t, f.UnmarshalBinary(marshal(t, f)))
			if wantNumbers(t, f, 0, keys); f.Stats() != before || before.EstimatedFPP > 0.01 {
				t.Errorf("%s: %+v became %+v", name, before, f.Stats())
			}
		}
		clock.advance(window)
		wantNumbers(t, f, 70, 20000)
	}
}

func TestAStalledSaveBlocksNothingAndCountsTheKeysThatItHolds(t *testing.T) {
	f, next := newScalable(t, 100000, 0.01), 1000
	putNumbers(f, 0, next)
	var saved bytes.Buffer
	n, err := f.WriteTo(writerFunc(func(p []byte) (int, error) {
		putNumbers(f, next, next+20000)
		next += 20000
		return saved.Write(p)
	}))
	must(t, err)
	var restored ScalableFilter
	must(t, restored.UnmarshalBinary(saved.Bytes()))
	wantNumbers(t, &restored, 0, 1000)
	if held := restored.state().current.newest().held; n != int64(saved.Len()) || held < restored.Stats().ApproximateCount {
		t.Errorf("%d of %d bytes; %d keys counted in %+v", n, saved.Len(), held, restored.Stats())
	}
}

func TestARestoreKeepsTheReceiversCap(t *testing.T) {
	clock := newClock()
	for _, create := range []func(...Option) saveable{
		func(o ...Option) saveable { return newScalable(t, 100, 0.01, o...) },
		func(o ...Option) saveable { return newRotating(t, 100, 0.01, clock, o...) },
	} {
		full := create(WithMaxBytes(4000))
		for range 2 {
			clock.advance(window)
			putNumbers(full, 0, 4000)
		}
		for _, c := range []struct {
			receiver saveable
			grows    bool
		}{{create(), false}, {create(WithMaxBytes(1000)), false}, {create(WithMaxBytes(1 << 20)), true}} {
			f := c.receiver
			must(t, f.UnmarshalBinary(marshal(t, full)))
			putNumbers(f, 4000, 5000)
			must(t, f.UnmarshalBinary(marshal(t, f)))
			wantNumbers(t, f, 0, 5000)
			if _, err := f.PutChecked("a"); err != ErrOverCapacity || (f.Stats().Bytes > full.Stats().Bytes) != c.grows {
				t.Errorf("%v: error %v, after %v", f, err, full)
			}
		}
	}

	small := newRotating(t, 1, 0.1, clock, WithMaxBytes(200))
	must(t, small.UnmarshalBinary(marshal(t, newRotating(t, 100000, 1e-9, clock))))
	clock.advance(2 * window)
	small.Put("a")
	if must(t, new(RotatingFilter).UnmarshalBinary(marshal(t, small))); small.Stats().Bytes > 200 {
		t.Errorf("a new generation ignores the cap: %v", small)
	}
}

func TestARestoredRotatingFilterFollowsItsConstructor(t *testing.T) {
	clock := newClock()
	saved := newRotating(t, 20000, 1e-6, clock)
	putNumbers(saved, 0, 20000)
	f := newRotating(t, 100000, 1e-9, clock)
	want := f.Stats()
	must(t, f.UnmarshalBinary(marshal(t, saved)))
	must(t, f.UnmarshalBinary(marshal(t, f)))
	clock.advance(window)
	wantNumbers(t, f, 0, 20000)
	clock.advance(3 * window)
	if got := f.Stats(); got.Bytes != want.Bytes || got.HashFunctions != want.HashFunctions {
		t.Errorf("got %+v, want the size of %+v", got, want)
	}
}

func TestARestoredScalableFilterFollowsItsConstructor(t *testing.T) {
	for _, c := range []struct{ savedPlan, savedKeys, plan int }{{10000, 0, 10000}, {10000, 100, 10}, {10, 3, 50000}} {
		saved := newScalable(t, c.savedPlan, 0.1)
		putNumbers(saved, 0, c.savedKeys)
		f := newScalable(t, c.plan, 1e-6)
		must(t, f.UnmarshalBinary(marshal(t, saved)))
		putNumbers(f, c.savedKeys, 50000)
		wantNumbers(t, f, 0, 50000)
		wantRate(t, falsePositives(f, 200000), 200000, 1e-6)

		data := marshal(t, f)
		for _, again := range []*ScalableFilter{new(ScalableFilter), newScalable(t, c.plan, 1e-6)} {
			must(t, again.UnmarshalBinary(data))
			wantBytes(t, marshal(t, again), data)
		}
	}
}

func TestARestoreReportsACapThatLeavesNoRoomForATighterRate(t *testing.T) {
	saved := newScalable(t, 10000, 0.1)
	putNumbers(saved, 0, 100)
	f := newScalable(t, 10, 1e-6, WithMaxBytes(1000))
	must(t, f.UnmarshalBinary(marshal(t, saved)))
	_, err := f.PutChecked("a")
	wantError(t, err, ErrOverCapacity)
	must(t, f.UnmarshalBinary(marshal(t, f)))
	wantNumbers(t, f, 0, 100)
}

func TestAHigherCapEndsTheErrorOnlyIfTheRateIsHeld(t *testing.T) {
	const rate = 0.01
	clock := newClock()
	for name, create := range map[string]func(...Option) saveable{
		"scalable": func(o ...Option) saveable { return newScalable(t, 100, rate, o...) },
		"rotating": func(o ...Option) saveable { return newRotating(t, 100, rate, clock, o...) },
	} {
		capacity := 0
		for full := create(WithMaxBytes(8000)); overCapacity(full, capacity) == nil; {
			capacity++
		}
		for keys, want := range map[int]error{capacity + 5: nil, 2 * capacity: ErrOverCapacity, 30 * capacity: ErrOverCapacity} {
			f := create(WithMaxBytes(8000))
			putNumbers(f, 0, keys)
			for range 20 { // restarts, between which it grows
				restored := create(WithMaxBytes(1 << 20))
				must(t, restored.UnmarshalBinary(marshal(t, f)))
				f = restored
				putNumbers(f, keys, keys+1000)
				keys += 1000
				if err, stats := overCapacity(f, 0), f.Stats(); err != want || (stats.EstimatedFPP > rate) != (want != nil) || stats.Bytes > 100_000 {
					t.Fatalf("%s after %d keys: error %v, want %v, with %+v", name, keys, err, want, stats)
				}
			}
			wantNumbers(t, f, 0, keys)
			clock.advance(2 * window)
			if err := overCapacity(f, 0); name == "rotating" && err != nil {
				t.Errorf("two windows later: %v", err)
			}
		}
	}
}

func TestALooserRateEndsTheErrorOfAnOverfilledFilter(t *testing.T) {
	full := newScalable(t, 5000, 1e-6, WithMaxBytes(100_000))
	putNumbers(full, 0, 28_000)
	wantError(t, overCapacity(full, 0), ErrOverCapacity, "rebuild")
	f := newScalable(t, 5000, 0.01, WithMaxBytes(1<<20))
	must(t, f.UnmarshalBinary(marshal(t, full)))
	putNumbers(f, 28_000, 100_000)
	must(t, overCapacity(f, 0))
}

func overCapacity(f Filter, key int) error {
	_, err := f.PutChecked(int64(key))
	return err
}

func wantDamageRefused(t *testing.T, data []byte, read func([]byte) error) {
	t.Helper()
	wantTruncationsRefused(t, data, read)
	wantError(t, read(append(data[:len(data):len(data)], 0)), ErrInvalidSnapshot)
	for bit := 0; bit < 8*len(data); bit++ {
		data[bit/8] ^= 1 << uint(bit%8)
		wantError(t, read(data), ErrInvalidSnapshot)
		data[bit/8] ^= 1 << uint(bit%8)
	}
}

func TestAnyFlippedBitOrTruncationIsRefused(t *testing.T) {
	for name, f := range goldenFilters(t, newClock()) {
		wantDamageRefused(t, testdata(t, name), f.UnmarshalBinary)
		wantBytes(t, marshal(t, f), testdata(t, name))
	}
	wantError(t, new(ScalableFilter).UnmarshalBinary(testdata(t, "rotating_v1.bin")), ErrInvalidSnapshot, "ScalableFilter")
}

func TestSavedFieldsAreCheckedBehindTheChecksum(t *testing.T) {
	const version, keys, rate, window, nanoseconds, older, rotations, count, layer, capacity = 4, 13, 21, 37, 53, 69, 77, 85, 93, -20
	for _, c := range []struct {
		offset  int
		value   uint64
		mention string
	}{
		{version, 3 << 56, "version is 3"},
		{keys, 0, "0 keys"},
		{keys, 1 << 63, "negative"},
		{keys, 1 << 30, "do not fit"},
		{rate, math.Float64bits(math.NaN()), "NaN"},
		{rate, math.Float64bits(1e-300), "out of range"},
		{window, 0, "window"},
		{nanoseconds, 1e9, "start"},
		{older, 1 << 60, ""},
		{rotations, 0, "no time left"},
		{count, 0, ""},
		{count, 256, "256 layers"},
		{capacity, 0, "do not fit"},
		{capacity, 1 << 30, "do not fit"},
		{layer, 0x0208_0ffffff8_0000, "truncated"},
		{layer, 0x0207_00000008_0000, "no known kind"},
		{layer, 0x0208_00000007_0000, "no known kind"},
		{layer, 0x0200_00000008_0000, "hash count is 0"},
	} {
		data := testdata(t, "rotating_v2.bin")
		binary.BigEndian.PutUint64(data[(c.offset+len(data))%len(data):], c.value)
		wantAllocatedAtMost(t, 64<<10, func() {
			wantError(t, new(RotatingFilter).UnmarshalBinary(reseal(data)), ErrInvalidSnapshot, c.mention)
		})
	}
}

func TestEveryStateOfACappedFilterReopens(t *testing.T) {
	for limit := 64; limit < 3000; limit += 97 {
		f := newScalable(t, 1, 0.1, WithMaxBytes(limit))
		for n := 1; n < 4000; n *= 3 {
			putNumbers(f, 0, n)
			var restored ScalableFilter
			must(t, restored.UnmarshalBinary(marshal(t, f)))
			_, want := f.PutChecked(int64(0))
			if _, got := restored.PutChecked(int64(0)); got != want || restored.Stats() != f.Stats() {
				t.Fatalf("cap %d, %d keys: the restored filter differs", limit, n)
			}
		}
	}
}

func TestGrowingFiltersWorkAsJSONFields(t *testing.T) {
	clock := newClock()
	for name, f := range goldenFilters(t, clock) {
		text, err := json.Marshal(f)
		must(t, err)
		putNumbers(f, 100, 200)
		must(t, json.Unmarshal(text, f))
		wantBytes(t, marshal(t, f), testdata(t, name))
	}
	for _, f := range []saveable{new(ScalableFilter), new(RotatingFilter)} {
		_, err := f.MarshalBinary()
		wantError(t, err, ErrUninitialized)
	}
}

func TestSavedFiltersHaveNoSizeLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("allocates 200 MiB")
	}
	f := newScalable(t, 40e6, 0.01)
	f.Put("a")
	data := marshal(t, f)
	var restored ScalableFilter
	wantAllocatedAtMost(t, len(data)+1<<20, func() { must(t, restored.UnmarshalBinary(data)) })
	if len(data) <= DefaultMaxSerializedSize || !restored.MightContain("a") {
		t.Errorf("%d bytes, or the key is lost", len(data))
	}
}
