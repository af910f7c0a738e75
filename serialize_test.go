package bloomfilter

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"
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
		{"010700000001" + word + "00", 100, ErrInvalidSnapshot, "ReadNext"},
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
