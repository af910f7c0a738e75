//go:build go1.22
// +build go1.22

package main

import "testing"

func TestMergeWritesGuavasBytes(t *testing.T) {
	shard := tempFile(t, "")
	invoke(lines("key-%d", 550, 800), "build", "-n", "500", "-o", shard).want(t, 0)
	invoke("", "merge", "-o", shard, fixture("mitz64_empty.bin"), shard, fixture("mitz64_lambda.ser")).want(t, 0, "merged 3")
	wantContent(t, read(t, shard), read(t, fixture("merged.bin")))

	invoke("", "merge", "-o", shard, shard, fixture("mitz32.bin")).want(t, 2, "mitz32.bin", "strategy is")
	wantContent(t, read(t, shard), read(t, fixture("merged.bin")))
	invoke("", "merge", "-legacy", "-o", shard, fixture("legacy_empty.bin"), fixture("legacy.bin")).want(t, 0, "still legacy")
	wantContent(t, read(t, shard), read(t, fixture("legacy.bin")))
}
