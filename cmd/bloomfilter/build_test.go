//go:build go1.22
// +build go1.22

package main

import (
	"strings"
	"testing"
)

func TestBuildWritesGuavasBytes(t *testing.T) {
	out, keys := tempFile(t, "old"), lines("%d", -50, 50)
	invoke("", "build", tempFile(t, keys), "-funnel", "int", "-o", out).want(t, 0, "100 keys")
	wantContent(t, read(t, out), read(t, fixture("funnel_integer.bin")))
	wantContent(t, invoke(keys, "build", "-funnel", "int", "-o", "-").want(t, 0).out, read(t, fixture("funnel_integer.bin")))
	for _, strategy := range []string{"mitz32", "mitz64"} {
		invoke("", "build", "-n", "500", "-strategy", strategy, "-o", out).want(t, 0)
		wantContent(t, read(t, out), read(t, fixture(strategy+"_empty.bin")))
	}
}

func TestBuildKeepsEveryKeyAcrossBatches(t *testing.T) {
	out, keys := tempFile(t, ""), lines("key-%d", 0, 30000)
	invoke(keys, "build", "-o", out).want(t, 0, "30000 keys")
	wantContent(t, invoke(keys, "query", out).want(t, 0).out, lines("maybe\tkey-%d", 0, 30000))
}

func TestBuildFailsOnlyWhenExtraKeysDoubleTheRate(t *testing.T) {
	out := tempFile(t, "old")
	invoke(lines("key-%d", 0, 600), "build", "-n", "500", "-o", out).want(t, 2, "600 keys", "raise -n")
	wantContent(t, read(t, out), "old")
	invoke(lines("key-%d", 0, 550), "build", "-n", "500", "-o", out).want(t, 0)
	invoke(strings.Repeat(lines("key-%d", 0, 500), 5), "build", "-n", "500", "-o", out).want(t, 0)
}

func TestBuildTakesNoKeysForAMistakeUnlessSized(t *testing.T) {
	out := tempFile(t, "old")
	invoke("\r\n", "build", "-o", out).want(t, 2, "has no keys", "-n")
	wantContent(t, read(t, out), "old")
}

func TestBuildLeavesItsKeyFileAlone(t *testing.T) {
	keys := tempFile(t, "a\n")
	invoke("", "build", "-o", keys, keys).want(t, 2, "would replace the key file")
	wantContent(t, read(t, keys), "a\n")
}

// BenchmarkBuild times ten million keys, from a file to a saved snapshot.
func BenchmarkBuild(b *testing.B) {
	keys, out := tempFile(b, lines("key-%d", 0, 10_000_000)), tempFile(b, "")
	b.ResetTimer()
	for range b.N {
		if r := invoke("", "build", "-o", out, keys); r.status != 0 {
			b.Fatal(r.err)
		}
	}
}
