package bloomfilter

import (
	"bytes"
	"fmt"
	"testing"
)

var widths = []FingerprintWidth{Fingerprint8, Fingerprint16, Fingerprint32}

// newTable returns a table of exactly that many slots, over dirty memory.
func newTable(t testing.TB, width FingerprintWidth, slots int) (*CuckooTable, []byte) {
	t.Helper()
	size, err := width.ExactTableSize(slots)
	must(t, err)
	memory := bytes.Repeat([]byte{0xA5}, size)
	table, err := NewCuckooTable(memory, width)
	must(t, err)
	return table, memory
}

func tableKey(k int) (hash uint64, fingerprint uint32) {
	hash = avalanche(uint64(k+1) * goldenRatio)
	return hash, uint32(hash >> 32)
}

func tableSet(t *testing.T, table *CuckooTable, memory []byte) cuckooSet {
	return cuckooSet{
		insert: func(k int) error { return table.Insert(tableKey(k)) },
		contains: func(k int) bool {
			found, err := table.MightContain(tableKey(k))
			if err != nil {
				t.Fatal(err)
			}
			return found
		},
		delete: func(k int) bool { return table.Delete(tableKey(k)) == nil },
		stats:  table.Stats,
		slots:  func() []byte { return append([]byte(nil), memory[tableHeaderSize:]...) },
		width:  table.buckets.width,
	}
}

// A golden table has 64 slots and holds the keys 0 to 51.
func goldenTable(width FingerprintWidth) string { return fmt.Sprintf("cuckootable%d_v1.bin", width) }

func TestGoldenTablesOpenAndAreWhatEveryPlatformWrites(t *testing.T) {
	for _, width := range widths {
		built, memory := newTable(t, width, 64)
		opened, err := OpenCuckooTable(testdata(t, goldenTable(width)))
		must(t, err)
		if n, err := opened.Count(); n != 52 || err != nil {
			t.Errorf("width %d: count is %d, error %v", width, n, err)
		}
		for k := 0; k < 52; k++ {
			must(t, built.Insert(tableKey(k)))
			must(t, opened.Delete(tableKey(k)))
		}
		wantBytes(t, memory, testdata(t, goldenTable(width)))
	}
}

func TestDeletingAnAbsentEntryBreaksTheTableForGood(t *testing.T) {
	table, memory := newTable(t, Fingerprint32, 64)
	must(t, table.Insert(tableKey(1)))
	wantError(t, table.Delete(tableKey(2)), ErrBroken)
	saved := append([]byte(nil), memory...)
	reopened, err := OpenCuckooTable(memory)
	must(t, err)
	for _, table := range []*CuckooTable{table, reopened} {
		_, countErr := table.Count()
		_, missErr := table.MightContain(tableKey(3))
		for _, err := range []error{table.Err(), table.Insert(tableKey(3)), table.Delete(tableKey(1)), countErr, missErr} {
			wantError(t, err, ErrBroken)
		}
		if found, err := table.MightContain(tableKey(1)); !found || err != nil {
			t.Errorf("a hit gave %v, %v", found, err)
		}
	}
	wantBytes(t, memory, saved)
}

func TestFingerprintsThatTruncateToZeroAreKept(t *testing.T) {
	for _, width := range widths {
		table, _ := newTable(t, width, 64)
		fingerprint := uint32(uint64(1) << uint(width))
		if found, _ := table.MightContain(5, fingerprint); found {
			t.Errorf("width %d: an empty slot matched", width)
		}
		must(t, table.Insert(5, fingerprint))
		must(t, table.Delete(5, 0))
	}
}

func TestTablesRefuseWrongMemory(t *testing.T) {
	open := func(memory []byte) error {
		_, err := OpenCuckooTable(memory)
		return err
	}
	memory := testdata(t, goldenTable(16))
	wantTruncationsRefused(t, memory, open)
	wantError(t, open(append(memory, 0)), ErrInvalidSnapshot, "trailing")
	for offset, mention := range map[int]string{0: "BFCT", 4: "version is 99", 5: "width is 99", 6: "damaged", 7: "damaged"} {
		damaged := append([]byte(nil), memory...)
		damaged[offset] = 99
		wantError(t, open(damaged), ErrInvalidSnapshot, mention)
	}
	for _, size := range []int{0, 8, 15, 32, 128} {
		_, err := NewCuckooTable(memory[:size], Fingerprint16)
		wantError(t, err, ErrInvalidArgument, "TableSize")
	}
	_, err := NewCuckooTable(memory, 12)
	wantError(t, err, ErrInvalidArgument, "width is 12")
	wantBytes(t, memory, testdata(t, goldenTable(16)))

	var zero CuckooTable
	_, err = zero.MightContain(1, 1)
	for _, err := range []error{err, zero.Insert(1, 1), zero.Delete(1, 1)} {
		wantError(t, err, ErrUninitialized)
	}
}
