package bloomfilter

import (
	"math"
	"testing"
)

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
		_, err = width.TableSize(noLimit)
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
		for k := 0; k < 4500; k++ {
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
