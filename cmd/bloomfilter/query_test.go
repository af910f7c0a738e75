//go:build go1.22
// +build go1.22

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"testing"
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
	invoke("", "query", "-funnel", "utf8", fixture("funnel_long.ser"), "42").want(t, 1)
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

func TestQueryAnswersBeforeItsInputEnds(t *testing.T) {
	in, keys := io.Pipe()
	answers, out := io.Pipe()
	defer keys.Close()
	go run(context.Background(), console{in: in, out: out, err: io.Discard}, []string{"query", fixture("mitz64.bin")})
	io.WriteString(keys, "key-1\n")
	line, _ := bufio.NewReader(answers).ReadString('\n')
	wantContent(t, line, "maybe\tkey-1\n")
}
