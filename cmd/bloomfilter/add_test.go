package main

import (
	"path/filepath"
	"testing"
)

func TestAddGivesGuavasBytes(t *testing.T) {
	snapshot := tempFile(t, read(t, fixture("mitz64_empty.bin")))
	invoke(lines("key-%d", 0, 300), "add", snapshot).want(t, 0, "300 keys")
	invoke("", "add", snapshot, tempFile(t, gzipped(lines("key-%d", 200, 600))), "-force").want(t, 0, "400 keys")
	wantContent(t, read(t, snapshot), read(t, fixture("mitz64.bin")))

	legacy := tempFile(t, read(t, fixture("legacy_empty.bin")))
	invoke(lines("key-%d", 0, 600), "add", "-legacy", "-force", legacy).want(t, 0)
	wantContent(t, read(t, legacy), read(t, fixture("legacy.bin")))
}

func TestAddUsesAndKeepsTheRecordedFunnel(t *testing.T) {
	snapshot := tempFile(t, read(t, golden("long_funnel_v1.bin")))
	invoke("1000\n", "add", "-funnel", "int", snapshot).want(t, 2, "longFunnel()")
	invoke("1000\n", "add", snapshot).want(t, 0, "1 are new")
	wantContent(t, invoke("", "query", snapshot, "42", "1000").out, "maybe\t42\nmaybe\t1000\n")
}

func TestAFailedAddChangesNothing(t *testing.T) {
	plain := read(t, fixture("mitz64.bin"))
	for _, c := range []struct{ content, keys, mention string }{
		{plain, lines("other-%d", 0, 200), "overfill"},
		{plain, "a\n b\n", ":2: "},
		{gzipped(plain), "a\n", "merge -o"},
		{read(t, fixture("in_map.ser")), "a\n", "merge -o"},
		{read(t, golden("scalable_v2.bin")), "a\n", "not a Guava snapshot"},
		{"alice@example.com\n", "a\n", "it is text"},
	} {
		snapshot := tempFile(t, c.content)
		invoke(c.keys, "add", snapshot).want(t, 2, c.mention)
		wantContent(t, read(t, snapshot), c.content)
	}
	invoke("a\n", "add", filepath.Join(t.TempDir(), "missing")).want(t, 2, "missing")
}
