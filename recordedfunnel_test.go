package bloomfilter

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/iotest"
	"uuid"
)

func openAll(t testing.TB, name string) []*BloomFilter {
	t.Helper()
	filters, err := AllFromJavaSerialized(fixture(t, name), DefaultMaxSerializedSize)
	must(t, err)
	return filters
}

// wantEncoded checks that f holds a hundred keys, and that putting them into
// an empty copy, singly or as a batch, gives Java's bits again.
func wantEncoded(t *testing.T, f *BloomFilter, nth func(i int) any) {
	t.Helper()
	var restored BloomFilter
	text, err := json.Marshal(f)
	must(t, err)
	must(t, json.Unmarshal(text, &restored))
	view, err := NewView(marshal(t, f))
	must(t, err)
	single, batched := f.Copy(), f.Copy()
	single.Clear()
	batched.Clear()
	keys, results, viewResults := make([]any, 100), make([]bool, 100), make([]bool, 100)
	for i := range keys {
		keys[i] = nth(i - 50)
		single.Put(keys[i])
	}
	_, err = batched.PutBatch(keys)
	must(t, err)
	must(t, f.MightContainBatch(keys, results))
	must(t, view.MightContainBatch(keys, viewResults))
	for i, k := range keys {
		if !f.MightContain(k) || !results[i] || !restored.MightContain(k) || !view.MightContain(k) || !viewResults[i] {
			t.Fatalf("%s: lost %T %d", f.JavaFunnel(), k, i)
		}
	}
	wantBytes(t, single.ToBytes(), f.ToBytes())
	wantBytes(t, batched.ToBytes(), f.ToBytes())
}

func wantUnsuited(t *testing.T, f *BloomFilter, keys ...any) {
	t.Helper()
	before := f.ToBytes()
	for _, k := range keys {
		_, err := f.MightContainChecked(k)
		wantError(t, err, ErrUnsupportedKey, f.JavaFunnel())
		_, err = f.PutBatch([]any{[]byte("new"), k})
		wantError(t, err, ErrUnsupportedKey, f.JavaFunnel(), "index 1")
		wantPanic(t, ErrUnsupportedKey, func() { f.Put(k) })
	}
	wantBytes(t, f.ToBytes(), before)
}

func TestIntegersAreEncodedAsTheRecordedFunnelDoes(t *testing.T) {
	for name, size := range map[string]int{"funnel_integer.ser": 4, "funnel_long.ser": 8, "funnel_long_relocated.ser": 8} {
		f := openAll(t, name)[0]
		wantEncoded(t, f, func(i int) any { return i })
		wantEncoded(t, f, func(i int) any { return int32(i) })
		wantEncoded(t, f, func(i int) any { return namedInt64(i) })
		wantEncoded(t, f, func(i int) any { return GetBytes(int64(i))[:size] })
		wantEncoded(t, f, func(i int) any { return murmur3Integer(int64(i), size) })
		wantUnsuited(t, f, "42", namedString("42"))
		wantError(t, f.MightContainBatch([]string{"42"}, make([]bool, 1)), ErrUnsupportedKey, "string")
	}
	ints, longs := openAll(t, "funnel_integer.ser")[0], openAll(t, "funnel_long.ser")[0]
	wantUnsuited(t, ints, int64(math.MaxInt32+1), int64(math.MinInt32-1), uint64(math.MaxUint64))
	if !ints.MightContain(uint32(math.MaxUint32)) || !longs.MightContain(uint64(math.MaxUint64)) || longs.MightContain(uint32(math.MaxUint32)) {
		t.Error("an unsigned key must keep its bits at its own width, and its value when widened")
	}
}

func TestStringsAreEncodedAsTheRecordedFunnelDoes(t *testing.T) {
	filters := openAll(t, "funnel_texts.ser")
	for i, name := range []string{"", "UTF-8", "UTF-16", "UTF-16BE", "UTF-16LE", "ISO-8859-1", "US-ASCII", "windows-1252"} {
		f, want := filters[i], "stringFunnel("+name+")"
		if name == "" {
			want = "unencodedCharsFunnel()"
		}
		if wantUnsuited(t, f, 42); f.JavaFunnel() != want {
			t.Errorf("got %s, want %s", f.JavaFunnel(), want)
		}
		if name == "windows-1252" {
			wantUnsuited(t, f, "a")
			wantEncoded(t, f, func(i int) any { return []byte(fmt.Sprint("\xe9\x80", i)) })
		} else {
			wantEncoded(t, f, func(i int) any { return fmt.Sprint("é€", i) })
		}
	}
}

func TestOtherFunnelsAreNamedAndChangeNoKey(t *testing.T) {
	others := openAll(t, "funnel_others.ser")
	for want, f := range map[string]*BloomFilter{
		"":                               open(t, "mitz64.bin"),
		"byteArrayFunnel()":              others[0],
		"sequentialFunnel(longFunnel())": others[1],
		"com.google.common.hash.ExchangeFixtures$CustomFunnel": openAll(t, "mitz64_custom.ser")[0],
		"com.google.common.hash.ExchangeFixtures$EnumFunnel":   openAll(t, "mitz64_enum.ser")[0],
	} {
		f.Put(1)
		f.Put("a")
		if f.JavaFunnel() != want || !f.MightContain(GetBytes(1)) || !f.MightContain([]byte("a")) {
			t.Errorf("got %q, want %q, or a key was encoded", f.JavaFunnel(), want)
		}
		wantBytes(t, marshal(t, f), f.ToBytes())
	}
}

// Guava changed the serialVersionUID of its sequential funnel after 33.4.8.
func TestTheFunnelsOfAnOlderGuavaOpenAlike(t *testing.T) {
	older, err := AllFromJavaSerialized(testdata(t, "guava_33.4.8_funnel_others.ser"), DefaultMaxSerializedSize)
	must(t, err)
	if newer := openAll(t, "funnel_others.ser"); !slices.EqualFunc(older, newer, (*BloomFilter).Equal) {
		t.Errorf("got %v, want %v", older, newer)
	}
}

func TestAMarshalledFunnelFollowsTheSnapshot(t *testing.T) {
	golden, snapshot := testdata(t, "long_funnel_v1.bin"), fixture(t, "funnel_long.bin")
	wantBytes(t, marshal(t, openAll(t, "funnel_long.ser")[0]), golden)
	wantBytes(t, golden[:len(snapshot)], snapshot)
	f, err := FromBytes(golden)
	must(t, err)
	wantEncoded(t, f, func(i int) any { return i })
	for n := len(snapshot) + 1; n < len(golden); n++ {
		wantError(t, f.UnmarshalBinary(golden[:n]), ErrInvalidSnapshot)
	}
}

func TestFiltersThatMayEncodeKeysDifferentlyAreIncompatible(t *testing.T) {
	longs := openAll(t, "funnel_long.ser")[0]
	wantError(t, longs.Merge(openAll(t, "funnel_integer.ser")[0]), ErrIncompatible, "longFunnel()", "integerFunnel()")
	if !longs.Equal(openAll(t, "funnel_long_relocated.ser")[0]) {
		t.Error("the same funnel is incompatible")
	}
	bare := open(t, "funnel_long.bin")
	for _, pair := range [][2]*BloomFilter{{longs, bare}, {bare, longs}} {
		wantError(t, pair[0].Merge(pair[1]), ErrIncompatible, "longFunnel()", "FromBytes(filter.ToBytes())")
		wantError(t, pair[0].Intersect(pair[1]), ErrIncompatible, "longFunnel()")
		if pair[0].Equal(pair[1]) || pair[0].IsCompatible(pair[1]) {
			t.Error("a filter with no funnel is equal or compatible")
		}
	}
	dropped, err := FromBytes(longs.ToBytes())
	must(t, err)
	must(t, dropped.Merge(bare))
	must(t, open(t, "mitz64.bin").Merge(openAll(t, "mitz64_string.ser")[0])) // UTF-8 changes no key
}

func TestEveryWayToSaveAndLoadKeepsTheFunnel(t *testing.T) {
	type wrapper struct{ *BloomFilter }
	for original, nth := range map[*BloomFilter]func(int) any{
		openAll(t, "funnel_long.ser")[0]:  func(i int) any { return i },
		openAll(t, "funnel_texts.ser")[0]: func(i int) any { return fmt.Sprint("é€", i) },
	} {
		name := filepath.Join(t.TempDir(), "f")
		must(t, WriteFile(name, wrapper{original}))
		wantFile(t, name, marshal(t, original))
		file, err := os.Open(name)
		must(t, err)
		defer file.Close()
		fromFile, err := ReadFrom(file)
		must(t, err)
		wantEncoded(t, fromFile, nth)

		reloaded := original.Copy()
		reloaded.Clear()
		must(t, reloaded.UnmarshalBinary(original.ToBytes()))
		wantEncoded(t, reloaded, nth)
	}
}

func TestReadFromFindsTheFunnelThroughAnyReader(t *testing.T) {
	saved, bare := testdata(t, "long_funnel_v1.bin"), fixture(t, "funnel_long.bin")
	unpacked, err := gzip.NewReader(bytes.NewReader(gzipped(t, saved)))
	must(t, err)
	again := func() io.Reader { return bytes.NewReader(saved) }
	for _, r := range []io.Reader{again(), bufio.NewReader(again()), iotest.OneByteReader(again()), iotest.DataErrReader(again()), unpacked} {
		f, err := ReadFrom(r)
		must(t, err)
		wantEncoded(t, f, func(i int) any { return i })
	}
	for n := len(bare) + 1; n < len(saved); n++ {
		_, err := ReadFrom(bytes.NewReader(saved[:n]))
		wantError(t, err, io.ErrUnexpectedEOF)
	}
}

func TestARecordedFunnelRefusesByteArrays(t *testing.T) {
	id := uuid.New()
	filters := slices.Concat(openAll(t, "funnel_texts.ser"), openAll(t, "funnel_long.ser"), openAll(t, "funnel_integer.ser"))
	for _, f := range filters {
		wantUnsuited(t, f, id, [8]byte{})
		wantError(t, f.MightContainBatch([]uuid.UUID{id}, make([]bool, 1)), ErrUnsupportedKey, "uuid.UUID")
	}
	view, err := NewView(testdata(t, "long_funnel_v1.bin"))
	must(t, err)
	_, err = view.MightContainChecked(id)
	wantError(t, err, ErrUnsupportedKey)
	wantError(t, view.MightContainBatch([]uuid.UUID{id}, make([]bool, 1)), ErrUnsupportedKey)

	byteArrays := openAll(t, "funnel_others.ser")[0]
	if !byteArrays.Put(id) || !byteArrays.MightContain(id[:]) {
		t.Error("under byteArrayFunnel, an array is not its bytes")
	}
}

func TestARecordedFunnelIsSavedForGuava(t *testing.T) {
	if *export == "" {
		t.Skip("guava_dump_files/guava.sh runs this")
	}
	path := filepath.Join(*export, "recorded-long")
	f := openAll(t, "funnel_long.ser")[0]
	f.Put(1000)
	must(t, WriteFile(path+".bin", f))
	must(t, os.WriteFile(path+".keys", []byte("-50\n49\n1000\n"), 0o666))
}
