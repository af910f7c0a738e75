package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/bloomfilter/bloomfilter"
)

func TestBuildWritesGuavasBytes(t *testing.T) {
	out, keys := tempFile(t, oldSnapshot), lines("%d", -50, 50)
	invoke("", "build", tempFile(t, keys), "-funnel", "int", "-o", out).want(t, 0, "100 keys")
	wantContent(t, read(t, out), read(t, fixture("funnel_integer.bin")))
	wantContent(t, invoke(keys, "build", "-funnel", "int", "-o", "-").want(t, 0).out, read(t, fixture("funnel_integer.bin")))
	for _, strategy := range []string{"mitz32", "mitz64"} {
		invoke("", "build", "-n", "500", "-strategy", strategy, "-o", out, "-force").want(t, 0)
		wantContent(t, read(t, out), read(t, fixture(strategy+"_empty.bin")))
	}
}

func TestBuildKeepsEveryKeyAcrossBatches(t *testing.T) {
	out, keys := tempFile(t, ""), lines("key-%d", 0, 30000)
	invoke(keys, "build", "-o", out).want(t, 0, "30000 keys")
	wantContent(t, invoke(keys, "query", out).want(t, 0).out, lines("maybe\tkey-%d", 0, 30000))
}

func TestBuildFailsOnlyWhenExtraKeysDoubleTheRate(t *testing.T) {
	out := tempFile(t, oldSnapshot)
	invoke(lines("key-%d", 0, 600), "build", "-n", "500", "-o", out).want(t, 2, "600 keys", "raise -n")
	wantContent(t, read(t, out), oldSnapshot)
	invoke(lines("key-%d", 0, 550), "build", "-n", "500", "-o", out).want(t, 0)
	invoke(strings.Repeat(lines("key-%d", 0, 500), 5), "build", "-n", "500", "-o", out).want(t, 0)
}

func TestNoKeysReplaceAFileOnlyByForce(t *testing.T) {
	out := tempFile(t, oldSnapshot)
	invoke("\r\n", "build", "-o", out).want(t, 2, "has no keys", "-n")
	invoke("", "build", "-n", "1000", "-o", out).want(t, 2, "-force")
	invoke("id\n", "build", "-n", "1000", "-column", "id", "-o", out).want(t, 2, "-force")
	cut := gzipped(lines("key-%d", 0, 1000))
	invoke(cut[:len(cut)-5], "build", "-n", "1000", "-o", out, "-force").want(t, 2, "gzip", "incomplete")
	wantContent(t, read(t, out), oldSnapshot)
	invoke("", "build", "-n", "500", "-o", out+"-new").want(t, 0)
	invoke("", "build", "-o", out, "-force").want(t, 0, "0 keys")
}

func TestBuildLeavesItsKeyFilesAlone(t *testing.T) {
	keys := tempFile(t, "a\n")
	invoke("", "build", "-o", keys, tempFile(t, "b\n"), keys).want(t, 2, "would replace the key file")
	invoke("", "upgrade", "-keys", keys, "-o", keys, fixture("legacy.bin")).want(t, 2, "would replace the key file")
	file, err := os.Open(keys)
	must(t, err)
	defer file.Close()
	invokeWith(file, "build", "-o", keys).want(t, 2, "would replace the key file")
	wantContent(t, read(t, keys), "a\n")
	wantContent(t, invokeWith(file, "build", "-o", "-").want(t, 0).out, invoke("a", "build", "-o", "-").out)
}

func TestManyFilesAndCoresGiveTheBytesOfOne(t *testing.T) {
	const each = 30000
	want, err := bloomfilter.NewBloomFilter(4*each, 0.01)
	must(t, err)
	for i := range 4 * each {
		want.Put(fmt.Sprint("key-", i))
	}
	part := func(i int) string { return strings.TrimSpace(lines("key-%d", i*each, (i+1)*each)) }
	files := []string{tempFile(t, part(0)), tempFile(t, gzipped(part(1))), "-", namedFile(t, "k.CSV.gz", gzipped(part(3)))}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 3} {
		runtime.GOMAXPROCS(cores)
		for _, flags := range [][]string{{"build", "-o", "-"}, {"build", "-o", "-", "-n", "120k"}} {
			wantContent(t, invoke(part(2), append(flags, files...)...).want(t, 0, "120000 keys").out, string(want.ToBytes()))
		}
		bad := lines("%d", 0, 50000) + lines("x%d", 0, 90000)
		invoke(bad, "build", "-funnel", "long", "-o", "-").want(t, 2, ":50001: ")
		invoke("", "build", "-o", "-", files[0], "no-such-file").want(t, 2, "no-such-file")
	}
}

func TestTheDefaultLimitIsForPipesAndCompressedInput(t *testing.T) {
	endless := readerFunc(func(data []byte) (int, error) { return copy(data, strings.Repeat("y\n", 4096)), nil })
	invokeWith(endless, "build", "-max-bytes", "100KiB", "-o", "-").want(t, 2, "-n", "-max-bytes")
	invokeWith(endless, "build", "-max-bytes", "100KiB", "-rate", "0.9", "-o", "-").want(t, 2, "-max-bytes")
	if r := invoke("a", "build", "-n", "2G", "-rate", "1e-30", "-o", "-").want(t, 2, "format"); strings.Contains(r.err, "-max-bytes") {
		t.Error(r.err)
	}
	large := tempFile(t, "")
	invoke("a", "build", "-n", "60M", "-o", large).want(t, 0)
	invoke("", "query", large, "a").want(t, 0)
	invoke("", "query", "-max-bytes", "64MiB", large, "a").want(t, 2, "-max-bytes")
	invoke("\x01\x07\x00\x90\x00\x00", "query", "-", "a").want(t, 2, "-max-bytes")
	invoke("", "query", tempFile(t, gzipped("\x01\x07\x00\x90\x00\x00")), "a").want(t, 2, "-max-bytes")
}

func TestBuildTellsTheTrueRateAndTheSizeThatMeetsIt(t *testing.T) {
	const trials = 1000000
	measure := func(flags ...string) (positives int, message string) {
		r := invoke(lines("%d", 1, 101), append([]string{"build", "-rate", "1e-5", "-o", "-"}, flags...)...).want(t, 0)
		f, err := bloomfilter.FromBytes([]byte(r.out))
		must(t, err)
		for i := range int64(trials) {
			if f.MightContain(i) {
				positives++
			}
		}
		return positives, r.err
	}
	positives, message := measure()
	found := regexp.MustCompile(`rate of (\S+)%\n.*-n (\d+) would`).FindStringSubmatch(message)
	if found == nil {
		t.Fatal(message)
	}
	if said, _ := strconv.ParseFloat(found[1], 64); math.Abs(math.Log(said/100*trials/float64(positives))) > math.Log(2) {
		t.Errorf("%d positives, and it says %s", positives, message)
	}
	if positives, message = measure("-n", found[2]); positives > 1e-5*trials || strings.Contains(message, "twice") {
		t.Errorf("%d positives with its advice, and it says %s", positives, message)
	}
}

func TestSizeAgreesWithGuava(t *testing.T) {
	invoke("", "size", "-n", "500").want(t, 0, fmt.Sprint(len(read(t, fixture("mitz64.bin"))), " bytes"), "functions   7")
	invoke("", "size", "-n", "300M", "-rate", "0.001").want(t, 0, "539159542 bytes", "functions   10", "0.1%")
	invoke("", "size", "-n", "100", "-rate", "1e-6").want(t, 0, "would meet it")
	invoke("", "size").want(t, 2, "-n")
}

// BenchmarkBuild times ten million keys, from a file to a saved snapshot.
func BenchmarkBuild(b *testing.B) {
	keys, out := tempFile(b, lines("key-%d", 0, 10_000_000)), tempFile(b, "")
	for b.Loop() {
		if r := invoke("", "build", "-o", out, keys); r.status != 0 {
			b.Fatal(r.err)
		}
	}
}

func TestAKeyFileThatChangesWhileItIsReadIsAnError(t *testing.T) {
	path, space := tempFile(t, lines("%d", 0, 100000)), refuseSpace
	_, err := (&keyFormat{space: &space}).readAll(t.Context(), console{}, []string{path}, "", func(int, job) error {
		return os.Truncate(path, 1<<30)
	})
	if !errors.Is(err, errChanged) {
		t.Errorf("got %v", err)
	}
}
