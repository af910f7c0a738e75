//go:build go1.22
// +build go1.22

package main

import (
	"encoding/json"
	"testing"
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
		{"mitz64.bin", "", "too few keys"},
		{"mitz64.bin", lines("key-%d", 0, 50) + "nobody\n", "utf8 comes closest, with 50"},
	} {
		invoke(c.keys, "inspect", fixture(c.name), "-keys", "-").want(t, 0, c.verdict)
	}

	var r report
	must(t, json.Unmarshal([]byte(invoke("", "inspect", "-json", fixture("funnel_integer.bin"), "1", "2", "3", "4", "5").want(t, 0).out), &r))
	if r.Bits != 960 || r.Keys.Count != 5 || len(r.Keys.Matches) != 1 || r.Keys.Matches[0] != (match{"int", "integerFunnel()", "guava"}) {
		t.Errorf("got %+v, %+v", r, r.Keys)
	}
}
