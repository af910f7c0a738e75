package bloomfilter

import (
	"bytes"
	"math"
	"math/rand"
	"sync/atomic"
	"testing"
)

func newCuckooFilter(t testing.TB, capacity int) *CuckooFilter {
	t.Helper()
	f, err := NewCuckooFilter(capacity)
	must(t, err)
	return f
}

func cuckooKey(i int) []byte { return []byte(key(i)) }

func filterSet(f *CuckooFilter) cuckooSet {
	return cuckooSet{
		insert:   func(k int) error { return f.Insert(cuckooKey(k)) },
		contains: func(k int) bool { return f.MightContain(cuckooKey(k)) },
		delete:   func(k int) bool { return f.Delete(cuckooKey(k)) },
		stats:    f.Stats, slots: f.ToBytes, width: Fingerprint16,
	}
}

func TestCuckooKeysLandWhereRustPutsThem(t *testing.T) {
	for fill, want := range map[byte]entry{0x00: {0xb402, 15, 35}, 0x01: {0xc55a, 17, 113}, 0xff: {0x94b3, 36, 42}} {
		f, k, table := newCuckooFilter(t, 256), bytes.Repeat([]byte{fill}, 32), make([]byte, 128*8)
		for slot := range uint64(8) {
			must(t, f.Insert(k))
			at := []uint64{want.first, want.second}[slot/4]*8 + slot%4*2
			table[at], table[at+1] = byte(want.fingerprint), byte(want.fingerprint>>8)
			wantBytes(t, f.ToBytes(), table)
		}
		wantError(t, f.Insert(k), ErrFull) // the ninth copy
		for left := 8; left >= 0; left-- {
			if f.Count() != left || f.MightContain(k) != (left > 0) || f.Delete(k) != (left > 0) {
				t.Fatalf("wrong answer with %d copies left", left)
			}
		}
	}
}

// obviousCuckoo is the wire format's algorithm, a slot at a time.
type obviousCuckoo struct {
	sip   sipState
	slots []uint16
}

func (c *obviousCuckoo) other(i int, fingerprint uint16) int {
	return i ^ int(c.sip.sum(new(Sink).PutChar(fingerprint).Bytes(), false)%uint64(len(c.slots)/4))
}

func (c *obviousCuckoo) replace(i int, old, new uint16) bool {
	for slot := 4 * i; slot < 4*i+4; slot++ {
		if c.slots[slot] == old {
			c.slots[slot] = new
			return true
		}
	}
	return false
}

func (c *obviousCuckoo) apply(k []byte, insert bool) bool {
	hash := c.sip.sum(k, true)
	i, fingerprint := int(hash%uint64(len(c.slots)/4)), uint16(hash>>32)
	if fingerprint == 0 {
		fingerprint = 1
	}
	if !insert {
		return c.replace(i, fingerprint, 0) || c.replace(c.other(i, fingerprint), fingerprint, 0)
	}
	if c.replace(i, 0, fingerprint) || c.replace(c.other(i, fingerprint), 0, fingerprint) {
		return true
	}
	before := append([]uint16(nil), c.slots...)
	for n := range 500 {
		slot := &c.slots[4*i+(n+int(fingerprint))%4]
		*slot, fingerprint = fingerprint, *slot
		if i = c.other(i, fingerprint); c.replace(i, 0, fingerprint) {
			return true
		}
	}
	c.slots = before
	return false
}

func TestCuckooEvictsAndDeletesInTheFormatsOrder(t *testing.T) {
	for _, seed := range []uint64{DefaultCuckooSeed, 0x0123456789abcdef} {
		f, err := NewCuckooFilterWithSeed(1900, seed)
		must(t, err)
		obvious := obviousCuckoo{newSipState(seed, seed<<32|seed>>32), make([]uint16, 2048)}
		random := rand.New(rand.NewSource(1))
		for step := range 5000 {
			k, insert := cuckooKey(random.Intn(3000)), random.Intn(4) > 0
			if !obvious.apply(k, insert) {
				if insert {
					break // Rust now drops a key, and we search
				}
			} else if insert && f.Insert(k) != nil || !insert && !f.Delete(k) {
				t.Fatalf("step %d failed", step)
			}
		}
		if f.Load() < 0.7 {
			t.Fatalf("a load of %v shows too few evictions", f.Load())
		}
		var want Sink
		for _, slot := range obvious.slots {
			want.PutChar(slot)
		}
		wantBytes(t, f.ToBytes(), want.Bytes())
	}
}

func TestTabulatedOffsetsEqualComputedOnes(t *testing.T) {
	small, err := NewCuckooFilterWithSeed(1, 7)
	must(t, err)
	large, err := NewCuckooFilterWithSeed(400000, 7)
	must(t, err)
	for fingerprint := uint64(1); fingerprint < 1<<16; fingerprint++ {
		if uint64(large.state().offsets[fingerprint]) != small.state().offset(fingerprint)%maxBuckets {
			t.Fatalf("fingerprint %x differs", fingerprint)
		}
	}
}

func TestDeletingOneOfTwoKeysWithOneFingerprintKeepsTheOther(t *testing.T) {
	f, twin := newCuckooFilter(t, 1), 1
	must(t, f.Insert(cuckooKey(0)))
	for !f.MightContain(cuckooKey(twin)) {
		twin++
	}
	must(t, f.Insert(cuckooKey(twin)))
	if !f.Delete(cuckooKey(0)) || !f.MightContain(cuckooKey(twin)) {
		t.Error("lost the twin")
	}
}

func TestCuckooRateAtFullLoad(t *testing.T) {
	const capacity, trials = 15564, 1000000
	f, positives := newCuckooFilter(t, capacity), 0
	var k Sink
	for i := range capacity + trials {
		k.Reset()
		if k.PutLong(int64(i)); i < capacity {
			must(t, f.Insert(k.Bytes()))
		} else if f.MightContain(k.Bytes()) {
			positives++
		}
	}
	wantRate(t, positives, trials, 0.00012)
	if rate := f.Stats().EstimatedFPP; f.Load() < 0.949 || rate < 0.00011 || rate > 0.00012 {
		t.Errorf("%+v", f.Stats())
	}
}

func TestCuckooSizesAndRoundTrips(t *testing.T) {
	for capacity, buckets := range map[int]int{0: 1, 3: 1, 4: 2, 256: 128, 3891: 1024, 3892: 2048} {
		f, err := NewCuckooFilterWithHash(capacity, 7, SipHash, 8*buckets)
		must(t, err)
		for i := 0; i < capacity/2; i++ {
			must(t, f.Insert(cuckooKey(i)))
		}
		data := f.ToBytes()
		g, err := CuckooFromBytesWithLimit(data, f.Seed(), f.Algorithm(), len(data))
		must(t, err)
		copy(data, make([]byte, len(data)))
		if g.BucketCount() != buckets || g.Count() != capacity/2 || g.MightContain(cuckooKey(0)) != (capacity > 1) {
			t.Errorf("capacity %d: %+v", capacity, g.Stats())
		}
		wantBytes(t, g.ToBytes(), f.ToBytes())
	}
	f, err := CuckooFromBytes(nil, 0, SipHash)
	must(t, err)
	wantBytes(t, f.ToBytes(), make([]byte, 8))
}

func TestCuckooNamesWhatItRefuses(t *testing.T) {
	refused := func(_ *CuckooFilter, err error) error { return err }
	huge := make([]byte, 2*DefaultMaxSerializedSize)
	wantAllocatedAtMost(t, 1<<20, func() {
		for _, size := range []int{1, 4, 9, 24} {
			wantError(t, refused(CuckooFromBytes(huge[:size], 0, SipHash)), ErrInvalidSnapshot, "power-of-two")
		}
		wantError(t, refused(CuckooFromBytes(nil, 0, 1)), ErrInvalidArgument, "algorithm 1")
		wantError(t, refused(CuckooFromBytes(huge, 0, SipHash)), ErrTooLarge, "67108864")
		wantError(t, refused(CuckooFromBytesWithLimit(huge[:16], 0, SipHash, 15)), ErrTooLarge)
		wantError(t, refused(NewCuckooFilter(-1)), ErrInvalidArgument, "negative")
		wantError(t, refused(NewCuckooFilter(32e6)), ErrTooLarge, "67108864")
		wantError(t, refused(NewCuckooFilterWithHash(math.MaxInt, 0, SipHash, math.MaxInt)), ErrTooLarge)
	})
	var zero CuckooFilter
	wantError(t, zero.Insert(nil), ErrUninitialized)
	wantPanic(t, ErrUninitialized, func() { zero.MightContain(nil) })
	wantPanic(t, ErrUninitialized, func() { zero.Delete(nil) })
	wantPanic(t, ErrUninitialized, func() { zero.ToBytes() })
}

func TestLookupsAndSnapshotsNeverMissAKeyBeingEvicted(t *testing.T) {
	const stored = 100
	set := filterSet(newCuckooFilter(t, 120))
	var writers atomic.Int32
	writers.Store(2)
	for i := range stored {
		must(t, set.insert(i))
	}
	together(4, func(g int) {
		if g < 2 {
			defer writers.Add(-1)
			for round := range 100 {
				var added []int
				for k := 1000*(round+1) + g; set.insert(k) == nil; k += 2 {
					added = append(added, k)
				}
				for _, k := range added {
					set.delete(k)
				}
			}
			return
		}
		for writers.Load() > 0 {
			snapshot, _ := CuckooFromBytes(set.slots(), DefaultCuckooSeed, SipHash)
			for i := range stored {
				if !set.contains(i) || !snapshot.MightContain(cuckooKey(i)) || set.stats().ApproximateCount < stored {
					t.Errorf("lost %d", i)
					return
				}
			}
		}
	})
}

func TestCuckooOperationsDoNotAllocate(t *testing.T) {
	f, err := NewCuckooFilterWithSeed(7, 1)
	must(t, err)
	table, _ := newTable(t, Fingerprint16, 8)
	wantNoAllocs(t, func() {
		for i := range byte(12) { // past full
			f.Insert([]byte{i})
			f.MightContain([]byte{i})
			table.Insert(uint64(i), uint32(i))
			table.MightContain(uint64(i), uint32(i))
		}
		f.Delete([]byte{0})
		table.Delete(0, 0)
	})
}

// The golden filter has seed 7 and capacity 30, and holds the keys 0 to 24.
const goldenCuckoo = "cuckoo_v1.bin"

func TestGoldenCuckooFilterOpensWithItsSeed(t *testing.T) {
	data, f := testdata(t, goldenCuckoo), newCuckooFilter(t, 1000)
	must(t, f.UnmarshalBinary(data))
	wantDamageRefused(t, data, f.UnmarshalBinary)
	wantBytes(t, marshal(t, f), data)
	wantBytes(t, f.ToBytes(), data[29:len(data)-4])
	for i := range 25 {
		if f.Seed() != 7 || f.Count() != 25-i || !f.Delete(cuckooKey(i)) {
			t.Fatalf("key %d: seed %d, count %d", i, f.Seed(), f.Count())
		}
	}
	wantError(t, f.UnmarshalBinary(reseal(data[:33])), ErrInvalidSnapshot, "no buckets")
	wantError(t, f.UnmarshalBinary(reseal(data[:57])), ErrInvalidSnapshot, "power-of-two")
	data[20] = 1
	wantError(t, f.UnmarshalBinary(reseal(data)), ErrInvalidSnapshot, "algorithm")
}

// The vectors published with SipHash-2-4's reference implementation: the hashes,
// little-endian, of the first 0 to 63 of the bytes 00 01 02 ..., under the
// first 16 as the key.
const sipVectors = `
	310e0edd47db6f72 fd67dc93c539f874 5a4fa9d909806c0d 2d7efbd796666785
	b7877127e09427cf 8da699cd64557618 cee3fe586e46c9cb 37d1018bf50002ab
	6224939a79f5f593 b0e4a90bdf82009e f3b9dd94c5bb5d7a a7ad6b22462fb3f4
	fbe50e86bc8f1e75 903d84c02756ea14 eef27a8e90ca23f7 e545be4961ca29a1
	db9bc2577fcc2a3f 9447be2cf5e99a69 9cd38d96f0b3c14b bd6179a71dc96dbb
	98eea21af25cd6be c7673b2eb0cbf2d0 883ea3e395675393 c8ce5ccd8c030ca8
	94af49f6c650adb8 eab8858ade92e1bc f315bb5bb835d817 adcf6b0763612e2f
	a5c91da7acaa4dde 716595876650a2a6 28ef495c53a387ad 42c341d8fa92d832
	ce7cf2722f512771 e37859f94623f3a7 381205bb1ab0e012 ae97a10fd434e015
	b4a31508beff4d31 81396229f0907902 4d0cf49ee5d4dcca 5c73336a76d8bf9a
	d0a704536ba93e0e 925958fcd6420cad a915c29bc8067318 952b79f3bc0aa6d4
	f21df2e41d4535f9 87577519048f53a9 10a56cf5dfcd9adb eb75095ccd986cd0
	51a9cb9ecba312e6 96afadfc2ce666c7 72fe52975a4364ee 5a1645b276d592a1
	b274cb8ebf87870a 6f9bb4203de7b381 eaecb2a30b22a87f 9924a43cc1315724
	bd838d3aafbf8db7 0b1a2a3265d51aea 135079a3231ce660 932b2846e4d70666
	e1915f5cb1eca46c f325965ca16d629f 575ff28e60381be5 724506eb4c328a95`

// A lookup loads one bucket and then the other. In between, this inserts and
// deletes a twin, which carries the key's fingerprint into the bucket already loaded.
func TestACuckooLookupDistrustsAMissAcrossADelete(t *testing.T) {
	f := newCuckooFilter(t, 7) // two buckets
	c := f.state()
	held, twin := twinKeys(c)
	e := c.entry(held)
	const otherSlotsFull = 0x0001_0002_0003_0000
	c.buckets.words[e.second] = otherSlotsFull | e.fingerprint
	f.MightContain(held)

	moves := c.moves.Load()
	first := c.buckets.words[e.first]
	must(t, f.Insert(twin))
	f.Delete(twin)
	second := c.buckets.words[e.second]

	if c.buckets.either(first, second, e.fingerprint) || !f.MightContain(held) {
		t.Fatal("the fingerprint did not move to the other bucket")
	}
	if c.stillSince(moves) {
		t.Error("the lookup would report a held key as absent")
	}
}

// twinKeys finds two keys with one fingerprint, and the same two buckets in opposite order.
func twinKeys(c *cuckoo) (key, twin []byte) {
	seen := map[entry][]byte{}
	for i := 0; ; i++ {
		e := c.entry(cuckooKey(i))
		if other := seen[entry{e.fingerprint, e.second, e.first}]; other != nil && e.first != e.second {
			return other, cuckooKey(i)
		}
		seen[e] = cuckooKey(i)
	}
}
