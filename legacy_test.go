package bloomfilter

import (
	"bytes"
	"testing"
)

func TestLegacyReaderLeavesOrdinalOneAlone(t *testing.T) {
	f, err := FromLegacyBytes(fixture(t, "mitz64.bin"))
	must(t, err)
	wantKeys(t, f, 0, 600)
}

func TestLegacyStreamsReadAsLegacyBytesDo(t *testing.T) {
	f, err := ReadLegacyFromWithLimit(bytes.NewReader(fixture(t, "legacy.bin")), 606)
	must(t, err)
	wantKeys(t, f, 0, 600)
}

func TestUpgradeKeepsEveryKeyUnderGuavasLoop(t *testing.T) {
	legacy := open(t, "legacy.bin")
	upgraded, err := legacy.UpgradeLegacy()
	must(t, err)
	want := fixture(t, "legacy.bin")
	wantBytes(t, legacy.ToBytes(), want)
	want[1]--
	got, err := upgraded.MarshalBinary()
	must(t, err)
	wantBytes(t, got, want)
	wantKeys(t, upgraded, 0, 600)

	_, err = upgraded.UpgradeLegacy()
	wantError(t, err, ErrLegacy, "FromLegacyBytes")
	modern := open(t, "mitz64.bin")
	if same, err := modern.UpgradeLegacy(); err != nil || same == modern || !same.Equal(modern) {
		t.Errorf("a 64-bit filter did not come back as an equal copy; error %v", err)
	}
	_, err = (emptyFilter(legacy32, 1, 1)).UpgradeLegacy()
	wantError(t, err, ErrLegacy, "1 hash function", "rebuild")
	_, err = new(BloomFilter).UpgradeLegacy()
	wantError(t, err, ErrUninitialized)
}

// The steps of docs/migration.md, with keys added between them.
func TestTheMigrationStepsLoseNoKey(t *testing.T) {
	for _, c := range []struct {
		old   string
		write func([]byte) (*BloomFilter, error)
	}{{"legacy.bin", FromLegacyBytes}, {"legacy.bin", FromBytes}, {"mitz64.bin", FromLegacyBytes}} {
		// Step 2, or the mistake of a writer that skipped it.
		f, err := c.write(fixture(t, c.old))
		must(t, err)
		putNumbers(f, 0, 100)

		// Steps 3 and 4.
		f, err = FromLegacyBytes(f.ToBytes())
		must(t, err)
		upgraded, err := f.UpgradeLegacy()
		must(t, err)
		f, err = FromBytes(upgraded.ToBytes())
		must(t, err)
		putNumbers(f, 100, 200)
		wantKeys(t, f, 0, 600)
		wantNumbers(t, f, 0, 200)
	}
	// Step 1: a new filter is the same to either reader.
	f, err := FromLegacyBytes(filled(t, 0, 600).ToBytes())
	must(t, err)
	wantKeys(t, f, 0, 600)
}

func TestDetectLoopNeverGuesses(t *testing.T) {
	detect := func(data []byte, from, distinct, repeats int) Loop {
		keys := []string{}
		for i := 0; i < distinct*repeats; i++ {
			keys = append(keys, key(from+i%distinct))
		}
		loop, err := DetectLoop(data, keys)
		must(t, err)
		return loop
	}
	for name, want := range map[string]Loop{"mitz32": LoopGuava, "mitz64": LoopGuava, "legacy": LoopLegacy} {
		data := fixture(t, name+".bin")
		for from := range 500 {
			if got := detect(data, from, 5, 1); got != want && got != LoopUnknown {
				t.Fatalf("%s from 5 keys: %v", name, got)
			}
			if got := detect(data, 1000+from, 1, 20); got != LoopNeither && got != LoopUnknown {
				t.Fatalf("%s from one foreign key, repeated: %v", name, got)
			}
		}
		if all, foreign, none := detect(data, 0, 100, 1), detect(data, 1000, 100, 1), detect(data, 0, 0, 0); all != want || foreign != LoopNeither || none != LoopUnknown {
			t.Errorf("%s: %v from its keys, %v from others, %v from none", name, all, foreign, none)
		}
	}
	upgraded, err := open(t, "legacy.bin").UpgradeLegacy()
	must(t, err)
	both := upgraded.ToBytes() // both loops find its keys
	if all, few := detect(both, 0, 600, 1), detect(both, 0, 10, 1); all != LoopGuava || few != LoopUnknown {
		t.Errorf("upgraded data: %v from all its keys, %v from ten", all, few)
	}
	_, err = DetectLoop(both[:20], []string{"a"})
	wantError(t, err, ErrInvalidSnapshot)
	_, err = DetectLoop(both, "a")
	wantError(t, err, ErrUnsupportedKey)
}

func TestALegacyFilterRefusesAReloadThatCouldLoseKeys(t *testing.T) {
	f := open(t, "legacy.bin")
	wantError(t, f.UnmarshalBinary(fixture(t, "legacy.bin")), ErrLegacy, "FromLegacyBytes")
	wantKeys(t, f, 0, 600)
	must(t, f.UnmarshalBinary(fixture(t, "mitz64.bin"))) // which means the same to every reader
	wantKeys(t, f, 0, 600)
}
