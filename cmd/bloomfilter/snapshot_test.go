//go:build go1.22
// +build go1.22

package main

import "testing"

func TestBadSnapshotsAreNamedWithTheirCause(t *testing.T) {
	for _, name := range []string{"mitz64.bin", "legacy.bin", "mitz64_enum.ser"} {
		good := read(t, fixture(name))
		for mention, content := range map[string]string{"empty": "", "truncated": good[:100], "trailing": good + "\n", "gzip": "\x1f\x8b" + good} {
			path := tempFile(t, content)
			invoke("", "inspect", "-legacy", path).want(t, 2, path, mention)
		}
		invoke("", "inspect", "-legacy", "-max-bytes", "605", fixture(name)).want(t, 2, "-max-bytes")
		invoke(good, "inspect", "-legacy", "-max-bytes", "605", "-").want(t, 2, "-max-bytes")
		invoke(good, "inspect", "-legacy", "-max-bytes", "2KiB", "-").want(t, 0)
	}
}
