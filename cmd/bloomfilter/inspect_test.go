package main

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/bloomfilter/bloomfilter"
)

func TestInspectDescribesBothForms(t *testing.T) {
	invoke("", "inspect", fixture("mitz64.bin")).want(t, 0, "writeTo", "MURMUR128_MITZ_64", "4800 bits", "7 hash functions")
	invoke("", "inspect", fixture("mitz32_string.ser")).want(t, 0, "java-serialized", "MURMUR128_MITZ_32")
	invoke("", "inspect", fixture("legacy.bin")).want(t, 0, "Guava's or legacy")
	invoke("\x01\x01\x00\x00\x00\x01\xff\xff\xff\xff\xff\xff\xff\xff", "inspect", "-").want(t, 0, "every bit is set", "100% false")
}

func TestInspectFindsTheFunnelAndTheLoop(t *testing.T) {
	for _, c := range []struct{ name, keys, verdict string }{
		{"mitz32.bin", lines("key-%d", 0, 50), "Guava's data: query it with -funnel utf8"},
		{"legacy.bin", lines("key-%d", 0, 50), "legacy data: query it with -legacy -funnel utf8"},
		{"funnel_integer.bin", lines("%d", 0, 50), "Guava's data: query it with -funnel int"},
		{"mitz64.bin", "key-1\n", "too few keys"},
		{"funnel_uuid.bin", strings.TrimPrefix(read(t, fixture("uuids.tsv")), "uuid"), "query it with -funnel uuid"},
	} {
		invoke(c.keys, "inspect", fixture(c.name), "-keys", "-").want(t, 0, c.verdict)
	}

	var r report
	must(t, json.Unmarshal([]byte(invoke("", "inspect", "-json", fixture("funnel_integer.bin"), "1", "2", "3", "4", "5").want(t, 0).out), &r))
	if r.Bits != 960 || r.Keys.Count != 5 || len(r.Keys.Matches) != 1 || r.Keys.Matches[0] != (match{"int", "integerFunnel()", "guava"}) {
		t.Errorf("got %+v, %+v", r, r.Keys)
	}
}

func TestInspectFailsAGateAndSaysWhy(t *testing.T) {
	inspect := func(snapshot, keys string) result { return invoke(keys, "inspect", snapshot, "-keys", "-") }
	inspect(fixture("mitz64.bin"), "").want(t, 1, "too few keys")
	inspect(fixture("mitz64.bin"), lines("key-%d", 0, 50)+"nobody\n").want(t, 1, "utf8 comes closest, with 50 of 51")
	inspect(fixture("funnel_long.bin"), "id\n"+lines("%d", -50, 50)).want(t, 1, "long comes closest, with 100 of 101")
	if r := inspect(fixture("mitz64.bin"), lines("other-%d", 0, 500)).want(t, 1, "custom funnel"); strings.Contains(r.out, "closest") {
		t.Error("luck is named as closest")
	}
	inspect(mixedWriters(t), lines("key-%d", 0, 700)).want(t, 1, "both legacy and Guava", "upgrade")
}

// mixedWriters returns a legacy snapshot to which Guava's loop has added key-600 to key-699.
func mixedWriters(t *testing.T) string {
	f, err := bloomfilter.FromBytes([]byte(read(t, fixture("legacy.bin"))))
	must(t, err)
	_, err = f.PutBatch(strings.Fields(lines("key-%d", 600, 700)))
	must(t, err)
	return tempFile(t, string(f.ToBytes()))
}

func TestOneKeyProvesNothing(t *testing.T) {
	snapshot := tempFile(t, invoke(lines("%d", 0, 100), "build", "-rate", "1e-12", "-n", "1M", "-o", "-").out)
	invoke("", "inspect", snapshot, "7", "7").want(t, 0, "too few keys")
	invoke("", "inspect", snapshot, "7", "8").want(t, 0, "Guava's data")
}

func TestInspectSpotsTheLegacyLibrarysInts(t *testing.T) {
	f, err := bloomfilter.NewBloomFilter(100, 0.01)
	must(t, err)
	for i := range int32(10) {
		f.Put(i)
		f.Put(int64(uint32(5_000_000_000 + int64(i))))
	}
	snapshot, keys := tempFile(t, string(f.ToBytes())), lines("%d", 0, 10)+lines("500000000%d", 0, 10)
	invoke(keys, "inspect", snapshot, "-keys", "-").want(t, 0, "-funnel legacy-int")
	wantContent(t, invoke(keys, "query", snapshot, "-funnel", "legacy-int").out, lines("maybe\t%d", 0, 10)+lines("maybe\t500000000%d", 0, 10))
}

// Guava's loop finds about half of a legacy filter's keys, and so may find a few of them.
func TestAFewKeysThatBothLoopsFindProveNothing(t *testing.T) {
	found := invoke(lines("key-%d", 0, 600), "query", fixture("legacy.bin")).out
	keys := regexp.MustCompile(`maybe\t(.*\n)`).FindAllStringSubmatch(found, 8)
	var list strings.Builder
	for _, key := range keys {
		list.WriteString(key[1])
	}
	invoke(list.String(), "inspect", fixture("legacy.bin"), "-keys", "-").want(t, 0, "too few keys")
}

// The one key that Guava's loop misses comes long after the command has stopped keeping keys.
func TestInspectAgreesWithDetectLoop(t *testing.T) {
	found := invoke(lines("other-%d", 0, 300000), "query", fixture("legacy.bin")).out
	both := invoke(keysWith("maybe", found), "query", "-legacy", fixture("legacy.bin")).out
	missed := invoke(lines("key-%d", 0, 10), "query", fixture("legacy.bin")).out
	for keys, want := range map[string]string{keysWith("maybe", both): "guava", keysWith("maybe", both) + keysWith("absent", missed): "legacy"} {
		loop, err := bloomfilter.DetectLoop([]byte(read(t, fixture("legacy.bin"))), strings.Fields(keys))
		if err != nil || loop.String() != want || len(strings.Fields(keys)) < enoughEvidence {
			t.Fatalf("DetectLoop says %v of %d keys, with error %v", loop, len(strings.Fields(keys)), err)
		}
		invoke(keys, "inspect", fixture("legacy.bin"), "-keys", "-").want(t, 0, "written by: "+want)
	}
}

// keysWith returns the keys to which query gave an answer, one on each line.
func keysWith(answer, output string) string {
	var keys strings.Builder
	for _, line := range strings.SplitAfter(output, "\n") {
		if key, ok := strings.CutPrefix(line, answer+"\t"); ok {
			keys.WriteString(key)
		}
	}
	return keys.String()
}
