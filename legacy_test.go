package bloomfilter

import "testing"

func TestLegacyReaderLeavesOrdinalOneAlone(t *testing.T) {
	f, err := FromLegacyBytes(fixture(t, "mitz64.bin"))
	must(t, err)
	wantKeys(t, f, 0, 600)
}
