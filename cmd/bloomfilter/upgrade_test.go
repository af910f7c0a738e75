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

func TestUpgradeWithKeysActsOnlyOnLegacyData(t *testing.T) {
	out := tempFile(t, oldSnapshot)
	upgrade := func(path, keys string) result { return invoke(keys, "upgrade", "-keys", "-", "-o", out, path) }
	upgrade(fixture("mitz32.bin"), lines("key-%d", 0, 50)).want(t, 2, "Guava's data")
	upgrade(fixture("legacy.bin"), "key-1").want(t, 2, "too few")
	upgrade(fixture("legacy.bin"), lines("other-%d", 0, 50)).want(t, 2, "no funnel")
	wantContent(t, read(t, out), oldSnapshot)
	for path, keys := range map[string]int{fixture("legacy.bin"): 600, mixedWriters(t): 700} {
		upgrade(path, lines("key-%d", 0, keys)).want(t, 0)
		upgrade(out, lines("key-%d", 0, keys)).want(t, 2, "Guava's data")
		wantContent(t, invoke(lines("key-%d", 0, keys), "query", out).out, lines("maybe\tkey-%d", 0, keys))
	}
}
