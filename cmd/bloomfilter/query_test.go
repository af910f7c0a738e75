package main

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"unicode"
)

func TestQueryExitsAsGrepDoes(t *testing.T) {
	for _, name := range []string{"mitz64.bin", "mitz32.bin", "mitz64_string.ser"} {
		wantContent(t, invoke("", "query", fixture(name), "nobody", "key-1").want(t, 0).out, "absent\tnobody\nmaybe\tkey-1\n")
		invoke("nobody\n", "query", fixture(name)).want(t, 1, "absent\tnobody")
		invoke("", "query", fixture(name)).want(t, 1)
		invoke("key-1\n key-2\n", "query", fixture(name)).want(t, 2, "maybe\tkey-1", "standard input:2")
		invoke(read(t, fixture(name)), "query", "-", "key-1").want(t, 0)
	}
	invoke("", "query", fixture("funnel_integer.bin"), "-funnel", "int", "--", "-50").want(t, 0, "maybe\t-50")
	invoke("", "query", fixture("funnel_integer.bin"), "-funnel", "int", "1", "x").want(t, 2, "key argument 2")
}

func TestQueryUsesTheRecordedFunnel(t *testing.T) {
	for index := range 7 {
		invoke(lines("é€%d", -50, 50), "query", "-index", fmt.Sprint(index), fixture("funnel_texts.ser")).want(t, 0, lines("maybe\té€%d", -50, 50))
	}
	invoke("", "query", "-index", "7", fixture("funnel_texts.ser"), "a").want(t, 2, "windows-1252", "-funnel")
	invoke("", "query", fixture("funnel_texts.ser"), "a").want(t, 2, "8 filters", "-index")
	invoke("", "query", "-index", "8", fixture("funnel_texts.ser"), "a").want(t, 2, "from 0 to 7")
	invoke("", "query", "-index", "1", fixture("mitz64.bin"), "a").want(t, 2, "one filter")
	invoke("", "query", fixture("funnel_long_relocated.ser"), "42").want(t, 0)
	invoke("", "query", golden("long_funnel_v1.bin"), "42").want(t, 0)
	invoke("", "query", "-funnel", "utf8", fixture("funnel_long.ser"), "42").want(t, 2, "longFunnel()", "-funnel utf8")
	invoke("", "query", "-funnel", "hex", fixture("funnel_long.ser"), "2a00000000000000").want(t, 0)
	invoke("", "query", "-funnel", "utf16le", "-index", "0", fixture("funnel_texts.ser"), "é€1").want(t, 0)
	invoke("", "query", "-funnel", "utf8", "-index", "7", fixture("funnel_texts.ser"), "a").want(t, 2, "would not find")
	invoke("", "query", fixture("mitz64_custom.ser"), "key-1").want(t, 2, "CustomFunnel", "-funnel")
	invoke("", "query", "-funnel", "utf8", fixture("mitz64_custom.ser"), "key-1").want(t, 0)
	invoke("", "inspect", fixture("funnel_long.ser")).want(t, 0, "longFunnel(), which is -funnel long")
	invoke("", "inspect", "-json", fixture("mitz64_custom.ser")).want(t, 0, `"java_funnel": "com.google`)
}

func TestQueryReadsLegacyDataWhenTold(t *testing.T) {
	keys := lines("key-%d", 0, 600)
	invoke(keys, "query", fixture("legacy.bin")).want(t, 0, "absent", "add -legacy")
	wantContent(t, invoke(keys, "query", "-legacy", fixture("legacy.bin")).want(t, 0).out, lines("maybe\tkey-%d", 0, 600))
}

func TestQueryQuotesControlCharacters(t *testing.T) {
	wantContent(t, invoke("", "query", fixture("mitz64_empty.bin"), "a\nmaybe\t\x1b[2J").want(t, 1).out, "absent\t\"a\\nmaybe\\t\\x1b[2J\"\n")
}

func TestEveryStreamIsAnsweredLineByLine(t *testing.T) {
	wantContent(t, converse(t, "query", fixture("mitz64.bin"))("key-1\n"), "maybe\tkey-1\n")
	wantContent(t, converse(t, "filter", fixture("mitz64.bin"))("nobody\nkey-1\nkey-"), "key-1\n")
	table := converse(t, "filter", "-column", "k", fixture("mitz64.bin"))
	wantContent(t, table("k\n")+table("key-1\n"), "k\nkey-1\n")
	dedupe := converse(t, "dedupe")
	wantContent(t, dedupe("\n")+dedupe("P\n")+dedupe("P\nb\n"), "\nP\nb\n")
}

func TestFilterPrintsLinesByteForByte(t *testing.T) {
	held := []string{byteOrderMark + "GET key-1 /\r\n", "  \xff\x00\r \tkey-2\t\"\n", "a key-3 " + strings.Repeat("x", 3*maxKeySize) + "\n"}
	others := []string{"GET nobody /\n", "\n", "key-4\n", "# key-5\n"}
	log := held[0] + others[0] + others[1] + held[1] + others[2] + held[2] + others[3]
	flags := []string{"filter", "-field", "2", "-separator", " ", "-comment", "#", fixture("mitz64.bin")}
	wantContent(t, invoke(log, flags...).want(t, 0).out, strings.Join(held, ""))
	wantContent(t, invoke(log, append(flags, "-v")...).want(t, 0).out, strings.Join(others, ""))

	unfinished := tempFile(t, "key-1")
	wantContent(t, invoke("", "filter", fixture("mitz64.bin"), unfinished, tempFile(t, gzipped("key-2\n")), unfinished).out, "key-1\nkey-2\nkey-1\n")
}

func TestFilterKeepsTheOrderOfManyBlocks(t *testing.T) {
	keys := lines("%d", 0, 200000)
	snapshot := tempFile(t, invoke(keys, "build", "-funnel", "long", "-o", "-").out)
	wantContent(t, invoke(keys, "filter", "-funnel", "long", snapshot).want(t, 0).out, keys)
	wantContent(t, invoke(keys+"x\n"+keys, "filter", "-funnel", "long", snapshot).want(t, 2, ":200001: ").out, keys)
}

func TestFilterExitsAsGrepDoes(t *testing.T) {
	snapshot := fixture("mitz64.bin")
	invoke("key-1\n", "filter", snapshot).want(t, 0)
	invoke("nobody\n", "filter", snapshot).want(t, 1)
	invoke("key-1\n", "filter", "-v", snapshot).want(t, 1)
	wantContent(t, invoke("k\nnobody\n", "filter", "-column", "k", snapshot).want(t, 1).out, "k\n")
	invoke("", "filter", snapshot, "no-such-file").want(t, 2, "no-such-file")
	invoke("GET key-1\n", "filter", "-field", "2", snapshot).want(t, 2, "standard input", "-separator")
	invoke("42\n", "filter", fixture("funnel_long.ser")).want(t, 0, "42")
}

func TestFilterPrintsATablesHeaderOnce(t *testing.T) {
	const title, header = "The export\n\n", "note,key\r\n"
	const held, others = "\"two\r\nlines\xff\",key-1\r\n", "a,nobody\nshort\n,\nb,\n"
	table := namedFile(t, "a.csv", title+header+held+others)
	turned := namedFile(t, "b.csv", "key,note\nkey-2,\"12\" vinyl\n")
	flags := []string{"filter", "-column", "key", fixture("mitz64.bin"), table, table, turned}
	wantContent(t, invoke("", flags...).want(t, 0).out, title+header+held+held+read(t, turned))
	wantContent(t, invoke("", append(flags, "-v")...).want(t, 0).out, title+header+others+others+"key,note\n")
}

func TestAControlCharacterIsFoundAnywhereInAKey(t *testing.T) {
	for _, filler := range []string{" ", "~", "é"} {
		for before := range 20 {
			for r := range rune(0x200) {
				key := []byte(strings.Repeat(filler, before) + string(r) + strings.Repeat(filler, 19-before))
				if got, want := hasControl(key), bytes.ContainsFunc(key, unicode.IsControl); got != want {
					t.Fatalf("hasControl(%q) is %v", key, got)
				}
			}
		}
	}
}
