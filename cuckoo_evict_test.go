package bloomfilter

import "testing"

// arrangementExists gives each entry one slot, by bipartite matching.
func arrangementExists(entries []entry) bool {
	owners := map[uint64]entry{}
	var seat func(e entry, tried map[uint64]bool) bool
	seat = func(e entry, tried map[uint64]bool) bool {
		for i := uint64(0); i < 8; i++ {
			if slot := 4*[]uint64{e.first, e.second}[i/4] + i%4; !tried[slot] {
				tried[slot] = true
				if owner, taken := owners[slot]; !taken || seat(owner, tried) {
					owners[slot] = e
					return true
				}
			}
		}
		return false
	}
	for _, e := range entries {
		if !seat(e, map[uint64]bool{}) {
			return false
		}
	}
	return true
}

func TestASmallFilterRefusesOnlyWhenNoArrangementExists(t *testing.T) {
	for _, capacity := range []int{7, 15, 30, 60, 121} {
		for trial := 0; trial < 60; trial++ {
			f, held := newCuckooFilter(t, capacity), 0
			var entries []entry
			for ; ; held++ {
				k := cuckooKey(1000*trial + held)
				if entries = append(entries, f.state().entry(k)); f.Insert(k) != nil {
					break
				}
			}
			if arrangementExists(entries) || f.Count() != held {
				t.Fatalf("capacity %d, trial %d: refused key %d, and counts %d", capacity, trial, held, f.Count())
			}
			for i := 0; i < held; i++ {
				if !f.Delete(cuckooKey(1000*trial + i)) {
					t.Fatalf("capacity %d, trial %d: lost key %d", capacity, trial, i)
				}
			}
		}
	}
}

func TestLoadAtTheFirstRefusal(t *testing.T) {
	for copies, least := range map[int]float64{1: 0.96, 2: 0.75} {
		for _, capacity := range []int{3000, 100000} {
			f, n := newCuckooFilter(t, capacity), 0
			for f.Insert(cuckooKey(n/copies)) == nil {
				n++
			}
			if t.Logf("%d copies, capacity %d: %.3f", copies, capacity, f.Load()); f.Load() < least {
				t.Errorf("want a load of %v", least)
			}
			for n--; n >= 0; n-- {
				if !f.Delete(cuckooKey(n / copies)) {
					t.Fatalf("lost insert %d", n)
				}
			}
		}
	}
}
