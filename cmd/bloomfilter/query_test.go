//go:build go1.22
// +build go1.22

package main

import (
	"bufio"
	"context"
	"io"
	"testing"
)

func TestQueryExitsAsGrepDoes(t *testing.T) {
	for _, name := range []string{"mitz64.bin", "mitz32.bin", "mitz64_custom.ser"} {
		wantContent(t, invoke("", "query", fixture(name), "nobody", "key-1").want(t, 0).out, "absent\tnobody\nmaybe\tkey-1\n")
		invoke("nobody\n", "query", fixture(name)).want(t, 1, "absent\tnobody")
		invoke("", "query", fixture(name)).want(t, 1)
		invoke("key-1\n key-2\n", "query", fixture(name)).want(t, 2, "maybe\tkey-1", "standard input:2")
		invoke(read(t, fixture(name)), "query", "-", "key-1").want(t, 0)
	}
	invoke("", "query", fixture("funnel_integer.bin"), "-funnel", "int", "--", "-50").want(t, 0, "maybe\t-50")
	invoke("", "query", fixture("funnel_integer.bin"), "-funnel", "int", "1", "x").want(t, 2, "key argument 2")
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
