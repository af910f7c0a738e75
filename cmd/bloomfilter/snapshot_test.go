package main

import (
	"encoding/base64"
	"encoding/hex"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bloomfilter/bloomfilter"
)

func TestBadSnapshotsAreNamedWithTheirCause(t *testing.T) {
	for _, name := range []string{"mitz64.bin", "legacy.bin", "mitz64_enum.ser"} {
		good := read(t, fixture(name))
		for mention, content := range map[string]string{"empty": "", "truncated": good[:100], "invalid snapshot": good + "\n", "gzip": "\x1f\x8b" + good} {
			path := tempFile(t, content)
			invoke("", "inspect", "-legacy", path).want(t, 2, path, mention)
		}
		invoke("", "inspect", "-legacy", "-max-bytes", "605", fixture(name)).want(t, 2, "-max-bytes")
		invoke(good, "inspect", "-legacy", "-max-bytes", "605", "-").want(t, 2, "-max-bytes")
		invoke(good, "inspect", "-legacy", "-max-bytes", "2KiB", "-").want(t, 0)
	}
}

func TestSnapshotsOpenInEveryWrapping(t *testing.T) {
	wrap := func(text string) string { return regexp.MustCompile(".{1,76}").ReplaceAllString(text, "$0\r\n") }
	for _, name := range []string{"mitz64.bin", "mitz32_empty.bin", "mitz64_string.ser"} {
		data, want := []byte(read(t, fixture(name))), invoke("", "merge", "-o", "-", fixture(name)).out
		text := base64.StdEncoding.EncodeToString(data)
		for _, content := range []string{
			gzipped(string(data)), text, byteOrderMark + wrap(text), `"` + text + "\"\n", base64.RawURLEncoding.EncodeToString(data), gzipped(text),
			base64.StdEncoding.EncodeToString([]byte(gzipped(string(data)))),
			hex.EncodeToString(data), wrap(strings.ToUpper(hex.EncodeToString(data))), "0x" + hex.EncodeToString(data),
		} {
			wantContent(t, invoke("", "merge", "-o", "-", tempFile(t, content)).want(t, 0).out, want)
			wantContent(t, invoke(content, "merge", "-o", "-", "-").want(t, 0).out, want)
		}
	}
	invoke(gzipped(hex.EncodeToString([]byte(read(t, fixture("mitz64.bin"))))), "inspect", "-").want(t, 0, "gzip of hex of writeTo")
	invoke("alice@example.com\n", "inspect", "-").want(t, 2, "it is text")
}

func TestASnapshotBehindOtherBytesOpensWithSkip(t *testing.T) {
	want := read(t, fixture("mitz64.bin"))
	pinot := tempFile(t, "\x00\x00\x00\x01\x00\x00\x00\x01"+want)
	if r := invoke("", "inspect", pinot).want(t, 2, "Pinot", "-skip 8"); strings.Contains(r.err, "rebuild") {
		t.Error(r.err)
	}
	invoke("", "inspect", fixture("counted.ser")).want(t, 2, "more than one way", "-skip")
	for path, skip := range map[string]string{
		pinot: "8", fixture("counted.ser"): "6", fixture("in_block_with_values.ser"): "15", fixture("two_mixed.ser"): "0",
		tempFile(t, "a long line of text comes first\n"+want): "32",
	} {
		wantContent(t, invoke("", "merge", "-o", "-", "-skip", skip, path).want(t, 0).out, want)
		invoke("", "merge", "-o", "-", "-skip", "9999", path).want(t, 2, "leaves none")
	}
	invoke("", "inspect", "-skip", "0", fixture("in_company.ser")).want(t, 2, "2 runs", "-index")
}

func TestAFileThatCannotBeMappedIsRead(t *testing.T) {
	in, err := console{}.open(fixture("mitz64.bin"), "")
	must(t, err)
	defer in.close()
	in.regular, err = os.Open(t.TempDir()) // no system maps a folder
	must(t, err)
	defer in.regular.Close()
	s := stored{input: in}
	must(t, s.readBytes(new(limit)))
	wantContent(t, string(s.data), read(t, fixture("mitz64.bin")))
}

func golden(name string) string { return filepath.Join("..", "..", "testdata", name) }

func TestTheLibrarysOwnFormatsOpen(t *testing.T) {
	rotating, err := bloomfilter.NewRotatingFilter(10, 0.001, 1e15)
	must(t, err)
	rotating.Put(int64(99))
	text, err := rotating.MarshalText()
	must(t, err)
	for path, kind := range map[string]string{golden("scalable_v1.bin"): "Scalable", golden("scalable_v2.bin"): "Scalable", tempFile(t, string(text)): "Rotating"} {
		invoke("", "inspect", path).want(t, 0, kind+"Filter", "layers")
		wantContent(t, invoke("", "query", "-funnel", "long", path, "99", "100").want(t, 0).out, "maybe\t99\nabsent\t100\n")
		invoke("", "merge", "-o", "-", path).want(t, 2, "not a Guava snapshot")
	}
	invoke(lines("key-%d", 0, 25), "inspect", golden("cuckoo_v1.bin"), "-keys", "-").want(t, 0, "CuckooFilter", "-funnel utf8")
	invoke("", "inspect", golden("cuckootable16_v1.bin")).want(t, 0, "CuckooTable", "count  52")
	invoke("", "query", golden("cuckootable16_v1.bin"), "a").want(t, 2, "own hashes")
}

// Whatever opens can be described and asked.
func FuzzSnapshotFile(f *testing.F) {
	const empty = "\x01\x07\x00\x00\x00\x0101234567"
	for _, seed := range []string{empty, gzipped(empty), hex.EncodeToString([]byte(empty)), base64.StdEncoding.EncodeToString([]byte(gzipped(empty)))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		r := invoke(content, "inspect", "-max-bytes", "4KiB", "-", "a")
		if (r.status == 2) != strings.HasPrefix(r.err, "bloomfilter inspect: standard input") || r.status != 2 && !strings.Contains(r.out, "verdict") {
			t.Fatalf("%+v", r)
		}
	})
}
