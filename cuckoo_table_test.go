package bloomfilter

import (
	"bytes"
	"fmt"
	"math"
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
		for k := range 52 {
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

func TestExactSizesAndCapacitiesAgree(t *testing.T) {
	for _, width := range widths {
		for capacity, want := range map[int]int{3: 4, 64: 64, 65: 128} {
			size, err := width.ExactTableSize(capacity)
			must(t, err)
			if slots, err := width.TableCapacity(size); err != nil || slots != want || size != 8+want*int(width)/8 {
				t.Errorf("width %d, capacity %d: %d bytes, %d slots, error %v", width, capacity, size, slots, err)
			}
		}
		_, err := width.TableSize(-1)
		wantError(t, err, ErrInvalidArgument)
		_, err = width.TableSize(math.MaxInt)
		wantError(t, err, ErrTooLarge)
	}
	_, err := FingerprintWidth(0).TableSize(1)
	wantError(t, err, ErrInvalidArgument)
}

func TestATableWithHeadroomTakesItsCapacity(t *testing.T) {
	for _, width := range widths {
		for capacity := 0; capacity < 150000; capacity += 1 + capacity/50 {
			size, err := width.TableSize(capacity)
			must(t, err)
			if next, _ := width.TableSize(capacity + 1 + capacity/50); next == size {
				continue // only the fullest table of each size is of interest
			}
			table, err := NewCuckooTable(make([]byte, size), width)
			must(t, err)
			for k := 0; k < capacity; k++ {
				if err := table.Insert(tableKey(k)); err != nil {
					t.Fatalf("width %d: key %d of %d: %v", width, k, capacity, err)
				}
			}
		}
	}
}

func TestFullTablesMeasureCloseUnderMaxFPP(t *testing.T) {
	const trials = 1000000
	for _, width := range widths {
		// One in a billion is out of reach, so 32-bit fingerprints vary in only
		// 12 bits, spread over all four bytes, and the rate scales up to match.
		vary, scale := ^uint32(0), 1.0
		if width == Fingerprint32 {
			vary, scale = 0xE0E0E0E0, 1<<20
		}
		table, _ := newTable(t, width, 4096)
		for k := range 4500 {
			hash, fingerprint := tableKey(k)
			table.Insert(hash, fingerprint&vary)
		}
		positives := 0
		for k := 1; k <= trials; k++ {
			hash, fingerprint := tableKey(-k)
			if found, _ := table.MightContain(hash, fingerprint&vary); found {
				positives++
			}
		}
		wantRate(t, positives, trials, scale*width.MaxFPP())
		if mean := 0.95 * scale * table.Stats().EstimatedFPP * trials; float64(positives) < mean-4*math.Sqrt(mean) {
			t.Errorf("width %d: %d positives make the estimate of %.0f too loose", width, positives, mean)
		}
	}
}
