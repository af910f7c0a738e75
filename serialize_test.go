package bloomfilter

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/gob"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"testing"
	"testing/iotest"
)

var readers = []func([]byte, int) (*BloomFilter, error){FromBytesWithLimit, FromLegacyBytesWithLimit}

func TestReadersNameWhatTheyRefuse(t *testing.T) {
	const word = "0000000000000001"
	for _, c := range []struct {
		hex      string
		limit    int
		sentinel error
		mention  string
	}{
		{"", 100, ErrInvalidSnapshot, "header"},
		{"0107000000", 100, ErrInvalidSnapshot, "header"},
		{"aced0005", 100, ErrInvalidSnapshot, "FromJavaSerialized"},
		{"1f8b08000000000000", 100, ErrInvalidSnapshot, "gzip"},
		{"000000010000000700000001" + word, 100, ErrInvalidSnapshot, "Spark's own"},
		{"000000020000000700000000", 100, ErrInvalidSnapshot, "Spark's own"},
		{"4246524f02" + word, 100, ErrInvalidSnapshot, "saved RotatingFilter"},
		{"4246435401" + word, 100, ErrInvalidSnapshot, "OpenCuckooTable"},
		{"4151634141414142", 100, ErrInvalidSnapshot, "base64"},
		{"00000000000025710000", 100, ErrInvalidSnapshot, "not a Guava snapshot"},
		{"010700000002" + word, 100, ErrInvalidSnapshot, "truncated: the snapshot is incomplete"},
		{"020700000001" + word, 100, ErrInvalidSnapshot, "ordinal 2"},
		{"010000000001" + word, 100, ErrInvalidSnapshot, "hash count is 0"},
		{"010700000000", 100, ErrInvalidSnapshot, "word count is 0"},
		{"0107ffffffff" + word, 100, ErrInvalidSnapshot, "word count is -1"},
		{"010700000002" + word, 100, ErrInvalidSnapshot, "rebuilt from its keys"},
		{"000700700000" + word, DefaultMaxSerializedSize, ErrInvalidSnapshot, "rebuilt from its keys"},
		{"010700000001" + word + "00", 100, ErrInvalidSnapshot, "1 trailing"},
		{"010700000002" + word + word, 21, ErrTooLarge, "22 bytes"},
		{"01077fffffff" + word, DefaultMaxSerializedSize, ErrTooLarge, "17179869182 bytes"},
		{"010700000001" + word, 13, ErrInvalidArgument, "limit 13"},
	} {
		for _, read := range readers {
			wantAllocatedAtMost(t, 64<<10, func() {
				_, err := read(unhex(t, c.hex), c.limit)
				wantError(t, err, c.sentinel, c.mention)
			})
		}
	}
}

func TestDefaultReadersHaveTheDefaultLimit(t *testing.T) {
	for _, read := range []func([]byte) (*BloomFilter, error){FromBytes, FromLegacyBytes} {
		_, err := read(unhex(t, "010700800000"))
		wantError(t, err, ErrTooLarge, "67108870", "67108864", "BytesWithLimit")
	}
}

// wantTruncationsRefused gives read every proper prefix of data but the empty one.
func wantTruncationsRefused(t *testing.T, data []byte, read func([]byte) error) {
	t.Helper()
	for n := 1; n < len(data); n++ {
		err := read(data[:n:n])
		wantError(t, err, ErrInvalidSnapshot)
		wantError(t, err, io.ErrUnexpectedEOF)
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	wantTruncationsRefused(t, fixture(t, "mitz64.bin"), func(data []byte) error {
		_, err := FromBytes(data)
		return err
	})
}

func TestSnapshotsShareNoMemoryWithTheFilter(t *testing.T) {
	data := fixture(t, "mitz64.bin")
	f, err := FromBytesWithLimit(data, len(data))
	must(t, err)
	copy(data, make([]byte, len(data)))
	copy(f.ToBytes(), data)
	wantBytes(t, f.ToBytes(), fixture(t, "mitz64.bin"))
}

func TestPayloadIsAllocatedOnce(t *testing.T) {
	f := newFilter(t, 1e6, 0.01)
	data := f.ToBytes()
	wantAllocatedAtMost(t, len(data)+32<<10, func() { f.ToBytes() })
	wantAllocatedAtMost(t, len(data)+32<<10, func() { FromBytes(data) })
}

var export = flag.String("export", "", "folder in which TestSnapshotsForGuava leaves its files")

// TestSnapshotsForGuava fills filters with seeded random keys, and upgrades the
// legacy ones. guava.sh has Guava read the files.
func TestSnapshotsForGuava(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	types := []struct {
		name, format string
		next         func() any
	}{
		{"int", "%d\n", func() any { return int32(random.Uint32()) }},
		{"long", "%d\n", func() any { return int64(random.Uint64()) }},
		{"bytes", "%x\n", func() any {
			data := make([]byte, random.Intn(100))
			random.Read(data)
			return data
		}},
		{"string", "%s\n", func() any {
			return string([]rune{' ' + random.Int31n(90), 0xA0 + random.Int31n(0xD000), 0x10000 + random.Int31n(0xFFFFF)})
		}},
	}
	for _, name := range []string{"mitz32", "mitz64", "legacy"} {
		for _, kind := range types {
			const count = 5000
			f := emptyFilter(schemes[name], 1000+random.Intn(500), 2+random.Intn(12))
			var keys []any
			var list bytes.Buffer
			for i := range count {
				keys = append(keys, kind.next())
				f.Put(keys[i])
				fmt.Fprintf(&list, kind.format, keys[i])
			}
			if f.IsLegacy() {
				upgraded, err := f.UpgradeLegacy()
				must(t, err)
				f = upgraded
			}
			loaded, err := FromBytes(f.ToBytes())
			must(t, err)
			for i, k := range keys {
				if !loaded.MightContain(k) {
					t.Fatalf("%s: lost %s %d", name, kind.name, i)
				}
			}
			if *export != "" {
				path := filepath.Join(*export, name+"-"+kind.name)
				must(t, WriteFile(path+".bin", f))
				must(t, os.WriteFile(path+".keys", list.Bytes(), 0o666))
			}
		}
	}
}

func randomSnapshot(words int) []byte {
	data := emptyFilter(mitz64, words, 7).ToBytes()
	rand.New(rand.NewSource(1)).Read(data[headerSize:])
	return data
}

func TestSnapshotsFollowEachOtherInAStream(t *testing.T) {
	names := []string{"mitz64.bin", "mitz32.bin", "mitz64_empty.bin"}
	var plain, packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	for _, name := range names {
		if n, err := open(t, name).WriteTo(io.MultiWriter(&plain, packer)); err != nil || n != 606 {
			t.Fatalf("wrote %d bytes, error %v", n, err)
		}
	}
	must(t, packer.Close())
	unpacked, err := gzip.NewReader(&packed)
	must(t, err)
	again := func() io.Reader { return bytes.NewReader(plain.Bytes()) }
	for _, r := range []io.Reader{again(), iotest.OneByteReader(again()), iotest.DataErrReader(again()), unpacked} {
		for _, name := range names {
			f, err := ReadFrom(r)
			must(t, err)
			wantBytes(t, f.ToBytes(), fixture(t, name))
		}
		if _, err := ReadFrom(r); err != io.EOF {
			t.Errorf("got %v at the end, want io.EOF", err)
		}
	}
}

func TestStreamsRoundTripAtEveryBlockEdge(t *testing.T) {
	for _, words := range []int{1, blockSize/8 - 1, blockSize / 8, blockSize/8 + 1, trustedSize/8 + 1} {
		data := randomSnapshot(words)
		stream := bytes.NewBuffer(append(data, "after"...))
		f, err := ReadFrom(stream)
		must(t, err)
		wantBytes(t, stream.Bytes(), []byte("after"))
		wantSetBitsCounted(t, f)
		stream.Reset()
		_, err = f.WriteTo(stream)
		must(t, err)
		wantBytes(t, stream.Bytes(), data)
	}
}

func TestStreamErrorsKeepTheirCause(t *testing.T) {
	data, broken := fixture(t, "mitz64.bin"), errors.New("cable cut")
	wantTruncationsRefused(t, data, func(data []byte) error {
		_, err := ReadFrom(bytes.NewReader(data))
		return err
	})
	for _, n := range []int{0, 3, 100} {
		_, err := ReadFrom(io.MultiReader(bytes.NewReader(data[:n]), iotest.ErrReader(broken)))
		wantError(t, err, broken)
	}
	_, err := ReadFromWithLimit(bytes.NewReader(data), len(data)-1)
	wantError(t, err, ErrTooLarge)
	_, err = ReadFromWithLimit(bytes.NewReader(data), 0)
	wantError(t, err, ErrInvalidArgument)
	_, err = ReadFrom(bytes.NewReader(unhex(t, "010700800000")))
	wantError(t, err, ErrTooLarge)

	for cause, want := range map[error]error{broken: broken, nil: io.ErrShortWrite} {
		n, err := open(t, "mitz64.bin").WriteTo(writerFunc(func([]byte) (int, error) { return 5, cause }))
		if wantError(t, err, want); n != 5 {
			t.Errorf("reported %d bytes written, want 5", n)
		}
	}
	_, err = new(BloomFilter).WriteTo(io.Discard)
	wantError(t, err, ErrUninitialized)
}

func TestStreamMemoryFollowsTheBytesThatArrive(t *testing.T) {
	for _, claim := range []string{"01077fffffff", "01070fffffff", "010700080000"} {
		for _, sent := range []int{0, 3 << 20} {
			data := append(unhex(t, claim), make([]byte, sent)...)
			wantAllocatedAtMost(t, 5<<20, func() {
				if _, err := ReadFromWithLimit(bytes.NewReader(data), math.MaxInt); err == nil {
					t.Error("accepted a cut stream")
				}
			})
		}
	}
	data := randomSnapshot(1 << 20)
	wantAllocatedAtMost(t, len(data)/4*5, func() {
		f, err := ReadFrom(bytes.NewReader(data))
		must(t, err)
		_, err = f.WriteTo(io.Discard)
		must(t, err)
	})
}

func TestSnapshotOfMoreThanFourBillionBitsMatchesGuava(t *testing.T) {
	if !*long {
		t.Skip("takes 600 MB; run with -long")
	}
	want := table(t, "large_digest.tsv")[0]
	f, err := NewBloomFilterWithLimit(int(integer(t, want["insertions"])), float(t, want["rate"]), 1<<30)
	must(t, err)
	keys := make([]int64, integer(t, want["longs"]))
	for i := range keys {
		keys[i] = int64(i)
	}
	putNumbers(f, 0, len(keys)/2)
	_, err = f.PutBatch(keys[len(keys)/2:])
	must(t, err)
	digest := sha256.New()
	_, err = f.WriteTo(digest)
	must(t, err)
	wantBytes(t, digest.Sum(nil), unhex(t, want["sha256"]))

	wantNumbers(t, f, 0, len(keys))
	results := make([]bool, len(keys))
	must(t, f.MightContainBatch(keys, results))
	for i, found := range results {
		if !found {
			t.Fatalf("a batch lost %d", i)
		}
	}
}

func TestStalledWriterBlocksNothingAndLosesNoBit(t *testing.T) {
	const words = 3 * blockSize / 8
	data, empty := randomSnapshot(words), emptyFilter(mitz64, words, 7)
	for name, change := range map[string]func(*BloomFilter){
		"Put":             func(f *BloomFilter) { putNumbers(f, 0, 100) },
		"Clear":           (*BloomFilter).Clear,
		"Intersect":       func(f *BloomFilter) { must(t, f.Intersect(empty)) },
		"UnmarshalBinary": func(f *BloomFilter) { must(t, f.UnmarshalBinary(empty.ToBytes())) },
	} {
		f, err := FromBytes(data)
		must(t, err)
		want := f.Copy()
		change(want)
		var got bytes.Buffer
		_, err = f.WriteTo(writerFunc(func(p []byte) (int, error) {
			change(f) // would deadlock if WriteTo held the lock
			return got.Write(p)
		}))
		must(t, err)
		for i, b := range got.Bytes() {
			if b&data[i] != data[i] || got.Len() != len(data) {
				t.Fatalf("%s took bits out of byte %d of %d", name, i, got.Len())
			}
		}
		if !f.Equal(want) {
			t.Errorf("%s during WriteTo was lost", name)
		}
	}
}

func TestOnlyClearingDuringWriteToCopiesTheFilter(t *testing.T) {
	f, n := newFilter(t, 1e6, 0.01), 0
	wantAllocatedAtMost(t, 2*blockSize, func() {
		_, err := f.WriteTo(writerFunc(func(p []byte) (int, error) {
			n++
			f.Put(n)
			f.PutBatch([]int{-n})
			return len(p), f.Merge(f)
		}))
		must(t, err)
		f.Clear()
	})
}

// BenchmarkLargeFilters shows whether time and memory grow in proportion to size.
func BenchmarkLargeFilters(b *testing.B) {
	for _, mebibytes := range []int{64, 640} {
		data := randomSnapshot(mebibytes << 20 / 8)
		f, err := FromBytesWithLimit(data, math.MaxInt)
		must(b, err)
		other := f.Copy()
		run := func(name string, operation func()) {
			b.Run(fmt.Sprintf("%s/%dMiB", name, mebibytes), func(b *testing.B) {
				b.ReportAllocs()
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					b.StopTimer()
					debug.FreeOSMemory() // so that both sizes pay for fresh pages
					b.StartTimer()
					operation()
				}
			})
		}
		run("FromBytes", func() { FromBytesWithLimit(data, math.MaxInt) })
		run("ReadFrom", func() { ReadFromWithLimit(bytes.NewReader(data), math.MaxInt) })
		run("ToBytes", func() { f.ToBytes() })
		run("WriteTo", func() { f.WriteTo(io.Discard) })
		run("Merge", func() { f.Merge(other) })
	}
}

func TestFiltersWorkAsGobAndJSONFields(t *testing.T) {
	type record struct {
		Pointer *BloomFilter
		Value   BloomFilter
	}
	in := &record{Pointer: open(t, "mitz64.bin")}
	must(t, in.Value.UnmarshalBinary(fixture(t, "mitz32.bin")))

	var viaGob, viaJSON record
	var stream bytes.Buffer
	must(t, gob.NewEncoder(&stream).Encode(in))
	must(t, gob.NewDecoder(&stream).Decode(&viaGob))
	text, err := json.Marshal(in)
	must(t, err)
	must(t, json.Unmarshal(text, &viaJSON))
	for _, out := range []*record{&viaGob, &viaJSON} {
		wantBytes(t, out.Pointer.ToBytes(), fixture(t, "mitz64.bin"))
		wantBytes(t, out.Value.ToBytes(), fixture(t, "mitz32.bin"))
	}
}

func TestAppendKeepsWhatCameBefore(t *testing.T) {
	f, data := open(t, "mitz64.bin"), fixture(t, "mitz64.bin")
	for _, room := range []int{0, 1000} {
		got, err := f.AppendBinary(append(make([]byte, 0, room), "before"...))
		must(t, err)
		got, err = f.AppendText(got)
		must(t, err)
		wantBytes(t, got, []byte("before"+string(data)+base64.StdEncoding.EncodeToString(data)))
	}
}

func TestUnmarshalReplacesAllOrNothing(t *testing.T) {
	f := newFilter(t, 10, 0.1)
	f.MightContain("so that lookups must move to the new bits")
	must(t, f.UnmarshalBinary(fixture(t, "mitz32.bin")))
	wantError(t, f.UnmarshalBinary(fixture(t, "mitz64.bin")[:100]), ErrInvalidSnapshot)
	wantError(t, f.UnmarshalText([]byte("not base64")), ErrInvalidSnapshot, "base64")
	wantKeys(t, f, 0, 600)
	wantBytes(t, f.ToBytes(), fixture(t, "mitz32.bin"))
}

func TestUnmarshalHasNoSizeLimit(t *testing.T) {
	data := make([]byte, headerSize+DefaultMaxSerializedSize)
	copy(data, unhex(t, "010700800000"))
	var f BloomFilter
	if must(t, f.UnmarshalBinary(data)); f.BitSize() != 8*DefaultMaxSerializedSize {
		t.Errorf("got %d bits", f.BitSize())
	}
}

func TestLegacyAndZeroFiltersDoNotMarshal(t *testing.T) {
	_, err := open(t, "legacy.bin").MarshalBinary()
	wantError(t, err, ErrLegacy, "UpgradeLegacy")
	_, err = open(t, "legacy.bin").MarshalText()
	wantError(t, err, ErrLegacy, "UpgradeLegacy")
	_, err = new(BloomFilter).MarshalBinary()
	wantError(t, err, ErrUninitialized)
}

func TestTextThatNoSliceCouldHoldIsAnError(t *testing.T) {
	if !*long || strconv.IntSize == 64 {
		t.Skip("needs a 32-bit platform and 1,600 MiB; run with -long")
	}
	f, err := NewBloomFilterWithSize(&Murur128Mitz64{}, 8*1600<<20, 1, math.MaxInt)
	must(t, err)
	_, err = f.MarshalText()
	wantError(t, err, ErrTooLarge, "32-bit")
}
