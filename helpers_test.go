package bloomfilter

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Helpers for all tests. The fixtures come from real Guava: see guava_dump_files.

var long = flag.Bool("long", false, "run the slow tests at full size")

var schemes = map[string]scheme{"mitz32": mitz32, "mitz64": mitz64, "legacy": legacy32}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("guava_dump_files", "fixtures", name))
	must(t, err)
	return data
}

// testdata returns a golden file of one of this package's own formats.
func testdata(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return data
}

// table returns a TSV fixture's rows, by column name.
func table(t testing.TB, name string) (rows []map[string]string) {
	t.Helper()
	lines := strings.Split(strings.TrimSuffix(string(fixture(t, name)), "\n"), "\n")
	columns := strings.Split(lines[0], "\t")
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, cell := range strings.Split(line, "\t") {
			row[columns[i]] = cell
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		t.Fatalf("%s has no rows", name)
	}
	return rows
}

// open reads a snapshot fixture, as legacy data if its name says so.
func open(t testing.TB, name string) *BloomFilter {
	t.Helper()
	read := FromBytes
	if strings.HasPrefix(name, "legacy") {
		read = FromLegacyBytes
	}
	f, err := read(fixture(t, name))
	must(t, err)
	return f
}

func newFilter(t testing.TB, keys int, rate float64) *BloomFilter {
	t.Helper()
	f, err := NewBloomFilter(keys, rate)
	must(t, err)
	return f
}

func emptyFilter(s scheme, words, hashes int) *BloomFilter {
	return newBloomFilter(newBitArray(header{s, hashes, words}), 0)
}

func integer(t testing.TB, text string) int64 {
	t.Helper()
	n, err := strconv.ParseInt(text, 10, 64)
	must(t, err)
	return n
}

func float(t testing.TB, text string) float64 {
	t.Helper()
	x, err := strconv.ParseFloat(text, 64)
	must(t, err)
	return x
}

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(text)
	must(t, err)
	return data
}

func key(i int) string { return "key-" + strconv.Itoa(i) }

// goKeys returns every Go key that must match a row of hashes.tsv.
func goKeys(t testing.TB, row map[string]string) []any {
	switch row["type"] {
	case "int":
		n := integer(t, row["key"])
		return []any{int32(n), uint32(n), int(n)}
	case "long":
		n := integer(t, row["key"])
		if n != int64(int32(n)) && strconv.IntSize == 64 {
			return []any{n, uint64(n), int(n)}
		}
		return []any{n, uint64(n)}
	}
	data := unhex(t, row["key"])
	return []any{data, string(data)}
}

// wantError checks an error's sentinel, its prefix, and the words that name its cause.
func wantError(t testing.TB, err, sentinel error, mentions ...string) {
	t.Helper()
	if !errors.Is(err, sentinel) {
		t.Fatalf("got error %v, want %v", err, sentinel)
	}
	if !strings.HasPrefix(err.Error(), "bloomfilter: ") {
		t.Errorf("error %q lacks the package prefix", err)
	}
	for _, mention := range mentions {
		if !strings.Contains(err.Error(), mention) {
			t.Errorf("error %q does not mention %q", err, mention)
		}
	}
}

func wantPanic(t testing.TB, sentinel error, fn func()) {
	t.Helper()
	defer func() {
		t.Helper()
		err, _ := recover().(error)
		wantError(t, err, sentinel)
	}()
	fn()
}

func wantBytes(t testing.TB, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Fatalf("bytes differ:\n got %d: %.48x\nwant %d: %.48x", len(got), got, len(want), want)
	}
}

// wantKeys checks that a filter holds key(from) to key(to-1).
func wantKeys(t testing.TB, f interface{ MightContain(any) bool }, from, to int) {
	t.Helper()
	for i := from; i < to; i++ {
		if !f.MightContain(key(i)) {
			t.Fatalf("lost %s", key(i))
		}
	}
}

// wantNoAllocs takes the average, rounded down, of enough runs to allow for the
// quarter of its items that sync.Pool drops under the race detector.
func wantNoAllocs(t testing.TB, fn func()) {
	t.Helper()
	if n := testing.AllocsPerRun(200, fn); n != 0 {
		t.Errorf("%v allocations a run, want none", n)
	}
}

// wantAllocatedAtMost bounds the bytes that fn allocates in all.
func wantAllocatedAtMost(t testing.TB, limit int, fn func()) {
	t.Helper()
	// With a second CPU, the runtime may start a thread, which allocates 5 KB.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	if got := after.TotalAlloc - before.TotalAlloc; got > uint64(limit) {
		t.Errorf("allocated %d bytes, want at most %d", got, limit)
	}
}

// together runs fn(0) to fn(n-1) at once and waits for them.
func together(n int, fn func(int)) {
	var wg sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		wg.Go(func() {
			<-start
			fn(i)
		})
	}
	close(start)
	wg.Wait()
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

// stubbedFilter returns a plain RedisFilter whose every command gets its reply from answer.
func stubbedFilter(answer func(command []any) (any, error)) *RedisFilter {
	do := func(_ context.Context, command ...any) (any, error) { return answer(command) }
	f := newRedisFilter(do, redisDescription{name: "seen", header: header{mitz64, 7, 75}, shards: 1})
	f.shards[0].known.id = "an identity"
	return f
}

// storedAsNew is what the server answers to a put of one new key.
const storedAsNew = "= 0 7 +1"
