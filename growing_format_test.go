package bloomfilter

import (
	"encoding"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"math"
	"testing"
)

type saveable interface {
	Filter
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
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

// goldenFilters returns the filters in testdata: the numbers 0 to 99, of which
// the rotating one got the last 30 in its second window.
func goldenFilters(t testing.TB, clock *fakeClock) map[string]saveable {
	scalable, rotating := newScalable(t, 20, 0.01), newRotating(t, 20, 0.01, clock, WithMaxBytes(1<<20))
	putNumbers(scalable, 0, 100)
	putNumbers(rotating, 0, 70)
	clock.advance(window + 5)
	putNumbers(rotating, 70, 100)
	return map[string]saveable{"scalable_v1.bin": scalable, "rotating_v1.bin": rotating}
}

func TestGoldenFilesOpenAndCarryOnLikeTheOriginals(t *testing.T) {
	clock := newClock()
	originals := goldenFilters(t, clock)
	restored := map[string]saveable{"scalable_v1.bin": new(ScalableFilter), "rotating_v1.bin": newRotating(t, 1, 0.5, clock)}
	for name, f := range restored {
		wantBytes(t, marshal(t, originals[name]), testdata(t, name))
		must(t, f.UnmarshalBinary(testdata(t, name)))
		wantNumbers(t, f, 0, 100)
	}
	for round := 1; round < 4; round++ {
		for name, f := range restored {
			putNumbers(f, 1000*round, 1000*round+500)
			putNumbers(originals[name], 1000*round, 1000*round+500)
			wantBytes(t, marshal(t, f), marshal(t, originals[name]))
		}
		clock.advance(window)
	}
}

func TestSavedLayersAreGuavaSnapshots(t *testing.T) {
	data := testdata(t, "scalable_v1.bin")
	const start = 13 + 24 + 17
	first, err := FromBytes(data[start : start+6+8*binary.BigEndian.Uint32(data[start+2:])])
	must(t, err)
	wantNumbers(t, first, 0, 20)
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
	const version, keys, rate, maxBytes, window, nanoseconds, count, capacity, layer = 4, 13, 21, 29, 37, 53, 69, 70, 86
	for _, c := range []struct {
		offset  int
		value   uint64
		mention string
	}{
		{version, 2 << 56, "version is 2"},
		{keys, 0, "0 keys"},
		{keys, 1 << 63, "negative"},
		{keys, 1 << 30, "do not fit"},
		{rate, math.Float64bits(math.NaN()), "NaN"},
		{rate, math.Float64bits(1e-15), "do not fit"},
		{maxBytes, 8, "do not fit"},
		{window, 0, "window"},
		{nanoseconds, 1e9, "start"},
		{count, 0, "no layers"},
		{capacity, 0, "do not fit"},
		{capacity, 1 << 30, "do not fit"},
		{layer, 0x0107_0fffffff_0000, "truncated"},
	} {
		data := testdata(t, "rotating_v1.bin")
		binary.BigEndian.PutUint64(data[c.offset:], c.value)
		wantAllocatedAtMost(t, 64<<10, func() {
			wantError(t, new(RotatingFilter).UnmarshalBinary(reseal(data)), ErrInvalidSnapshot, c.mention)
		})
	}
}

func TestEveryStateOfACappedFilterReopens(t *testing.T) {
	for limit := 16; limit < 3000; limit += 97 {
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
