package bloomfilter

import (
	"bytes"
	"math/rand"
	"testing"
)

// A cuckooSet is either kind of cuckoo filter, with numbers for keys.
type cuckooSet struct {
	insert           func(int) error
	contains, delete func(int) bool
	stats            func() Stats
	slots            func() []byte
	width            FingerprintWidth
}

// wantMultiset runs seeded operations beside an exact multiset, in waves that
// go past full and back. It returns the number of inserts refused.
func wantMultiset(t *testing.T, set cuckooSet, steps int) (refused int) {
	random := rand.New(rand.NewSource(1))
	slots := len(set.slots()) * 8 / int(set.width)
	var held []int
	foreign := set.stats().ApproximateCount
	for step := range steps {
		if filling := step/(4*slots+10)%2 == 0; len(held) == 0 || filling == (random.Intn(5) > 0) {
			k, before := random.Intn(2*slots), set.slots()
			if err := set.insert(k); err == nil {
				held = append(held, k)
			} else {
				wantError(t, err, ErrFull)
				wantBytes(t, set.slots(), before)
				refused++
			}
		} else {
			i := random.Intn(len(held))
			if !set.delete(held[i]) {
				t.Fatalf("step %d: %d cannot be deleted", step, held[i])
			}
			held[i], held = held[len(held)-1], held[:len(held)-1]
		}
		if got := set.stats().ApproximateCount; got != foreign+int64(len(held)) {
			t.Fatalf("step %d: count is %d, want %d", step, got, foreign+int64(len(held)))
		}
		for i := step % 8; i < len(held); i += 8 {
			if !set.contains(held[i]) {
				t.Fatalf("step %d: lost %d", step, held[i])
			}
		}
	}
	used, empty := int64(0), make([]byte, set.width/8)
	for rest := set.slots(); len(rest) > 0; rest = rest[len(empty):] {
		if !bytes.HasPrefix(rest, empty) {
			used++
		}
	}
	if s := set.stats(); used != s.ApproximateCount || s.FillRatio != float64(used)/float64(slots) {
		t.Fatalf("%d of %d slots are used, but %+v", used, slots, s)
	}
	return refused
}

func TestCuckoosBehaveAsMultisetsUpToAndPastFull(t *testing.T) {
	for _, capacity := range []int{1, 7, 200} {
		sets := []cuckooSet{filterSet(newCuckooFilter(t, capacity))}
		for _, width := range widths {
			table, memory := newTable(t, width, capacity)
			sets = append(sets, tableSet(t, table, memory))
		}
		for i, set := range sets {
			if wantMultiset(t, set, 6000) == 0 {
				t.Errorf("set %d for %d keys never filled", i, capacity)
			}
		}
	}
}

func TestRecountSeesEveryBitOfASlot(t *testing.T) {
	for _, width := range widths {
		for bit := 0; bit < 8*width.bucketSize(); bit++ {
			table, memory := newTable(t, width, 1)
			memory[tableHeaderSize+bit/8] = 1 << uint(bit%8)
			b := &table.buckets
			if b.recount(); b.count != 1 {
				t.Errorf("width %d, bit %d: count is %d", width, bit, b.count)
			}
		}
	}
}

// arrangementExists gives each entry one slot, by bipartite matching.
func arrangementExists(entries []entry) bool {
	owners := map[uint64]entry{}
	var seat func(e entry, tried map[uint64]bool) bool
	seat = func(e entry, tried map[uint64]bool) bool {
		for i := range uint64(8) {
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
		for trial := range 60 {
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
