//go:build go1.22
// +build go1.22

package main

import "testing"

func TestUpgradeKeepsEveryKey(t *testing.T) {
	out := tempFile(t, "")
	invoke("", "upgrade", fixture("legacy.bin"), "-o", out).want(t, 0, "% before", "% after")
	wantContent(t, invoke(lines("key-%d", 0, 600), "query", out).want(t, 0).out, lines("maybe\tkey-%d", 0, 600))

	invoke("", "upgrade", fixture("mitz32_string.ser"), "-o", out).want(t, 0, "copied as it is")
	invoke("\x00\x01\x00\x00\x00\x0101234567", "upgrade", "-", "-o", out).want(t, 2, "rebuild")
	wantContent(t, read(t, out), read(t, fixture("mitz32.bin")))
}
