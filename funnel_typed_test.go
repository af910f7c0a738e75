package bloomfilter

import (
	"slices"
	"testing"
)

type person struct {
	id    int32
	name  string
	score float64
}

func personFunnel(p person, s *Sink) { s.PutInt(p.id).PutString(p.name, UTF8).PutDouble(p.score) }

func wantFunnel[T any](t *testing.T, name string, funnel func(T, *Sink), nth func(int) T) {
	built, loaded := NewTyped(newFilter(t, 100, 0.01), funnel), NewTyped(open(t, name), funnel)
	together(4, func(g int) {
		for i := g; i < 100; i += 4 {
			built.Put(nth(i))
			if !loaded.MightContain(nth(i)) {
				t.Errorf("%s: lost key %d", name, i)
			}
		}
	})
	wantBytes(t, built.Filter().ToBytes(), fixture(t, name))

	batched, digests := newFilter(t, 100, 0.01), make([]Digest, 100)
	for i := range digests {
		digests[i] = Funnel[T](funnel).Digest(nth(i))
	}
	_, err := batched.PutBatch(digests)
	must(t, err)
	wantBytes(t, batched.ToBytes(), fixture(t, name))
	wantBatches(t, name, funnel, nth)
}

// wantBatches checks that batches of a fixture's hundred keys give Guava's bits, and
// the answers of single calls.
func wantBatches[T any](t *testing.T, name string, funnel func(T, *Sink), nth func(int) T) {
	empty := func() *Typed[T] { return NewTyped(newFilter(t, 100, 0.01), funnel) }
	single, counted, marked := empty(), empty(), empty()
	var keys []T
	var wantAdded []bool
	wantChanged := 0
	for i := range 300 {
		keys = append(keys, nth(i%100))
		wantAdded = append(wantAdded, single.Put(keys[i]))
		if wantAdded[i] {
			wantChanged++
		}
	}
	changed, err := counted.PutBatch(keys)
	must(t, err)
	added, found := make([]bool, len(keys)), make([]bool, len(keys))
	must(t, marked.PutIfAbsentBatch(keys, added))
	must(t, NewTyped(open(t, name), funnel).MightContainBatch(keys, found))
	if changed != wantChanged || !slices.Equal(added, wantAdded) || slices.Contains(found, false) {
		t.Errorf("%s: %d changed, want %d; added %v; found %v", name, changed, wantChanged, added, found)
	}
	wantBytes(t, counted.Filter().ToBytes(), fixture(t, name))
	wantBytes(t, marked.Filter().ToBytes(), fixture(t, name))
	must(t, empty().MightContainBatch(keys, found))
	if slices.Contains(found, true) {
		t.Errorf("%s: an empty filter holds a key", name)
	}
}

func TestTypedBatchesOfStringsGiveGuavasBytes(t *testing.T) {
	var keys []string
	for i := range 600 {
		keys = append(keys, key(i))
	}
	typed := NewTyped(open(t, "mitz64_empty.bin"), StringFunnel(UTF8))
	_, err := typed.PutBatch(keys)
	must(t, err)
	wantBytes(t, marshal(t, typed), fixture(t, "mitz64.bin"))
}

func TestTypedBatchesReturnTheirErrorsAndChangeNothing(t *testing.T) {
	reloaded := NewTyped(open(t, "funnel_integer.bin"), IntegerFunnel)
	must(t, reloaded.Filter().UnmarshalBinary(testdata(t, "long_funnel_v1.bin")))
	keys := []int32{1000, 1001}
	for typed, want := range map[*Typed[int32]]error{
		reloaded:          ErrIncompatible,
		new(Typed[int32]): ErrUninitialized,
		NewTyped(new(BloomFilter), IntegerFunnel):  ErrUninitialized,
		NewTyped[int32](newFilter(t, 1, 0.1), nil): ErrUninitialized,
	} {
		_, err := typed.PutBatch(keys)
		wantError(t, err, want)
		wantError(t, typed.PutIfAbsentBatch(keys, make([]bool, 2)), want)
		wantError(t, typed.MightContainBatch(keys, make([]bool, 2)), want)
	}
	sound := NewTyped(open(t, "funnel_integer.bin"), IntegerFunnel)
	wantError(t, sound.PutIfAbsentBatch(keys, nil), ErrInvalidArgument)
	wantError(t, sound.MightContainBatch(keys, make([]bool, 1)), ErrInvalidArgument)
	wantBytes(t, marshal(t, sound), fixture(t, "funnel_integer.bin"))
}

func TestTypedBatchesAllocateNothingForEachKey(t *testing.T) {
	typed := NewTyped(newFilter(t, 1000, 0.01), UUIDFunnel)
	keys, results := make([][16]byte, 1000), make([]bool, 1000)
	allocations := testing.AllocsPerRun(20, func() {
		typed.PutBatch(keys)
		typed.PutIfAbsentBatch(keys, results)
		typed.MightContainBatch(keys, results)
	})
	if allocations > 3 {
		t.Errorf("%v allocations in three batches", allocations)
	}
}

func TestTypedAnswersAsItsFilterDoes(t *testing.T) {
	typed := NewTyped(newFilter(t, 100, 0.01), StringFunnel(UTF16LE))
	if typed.MightContain("a") || !typed.Put("a") || typed.Put("a") || !typed.Filter().MightContain("a\x00") {
		t.Error("wrong answer")
	}
}

func TestTypedDoesNotAllocateOnceWarm(t *testing.T) {
	typed := NewTyped(newFilter(t, 100, 0.01), personFunnel)
	wantNoAllocs(t, func() { typed.Put(person{1, "a", 2}) })
	wantNoAllocs(t, func() { typed.MightContain(person{1, "a", 2}) })
}

func TestTypedWithoutFilterOrFunnelFailsClearly(t *testing.T) {
	wantPanic(t, ErrUninitialized, func() { NewTyped(nil, LongFunnel).Put(1) })
	wantPanic(t, ErrUninitialized, func() { new(Typed[int]).Put(1) })
	wantPanic(t, ErrUninitialized, func() { NewTyped[int](newFilter(t, 1, 0.1), nil).MightContain(1) })
}

func TestABuiltInFunnelMustAgreeWithTheRecordedOne(t *testing.T) {
	longs, texts := openAll(t, "funnel_long.ser")[0], openAll(t, "funnel_texts.ser")
	chars, utf8, windows1252 := texts[0], texts[1], texts[7]
	wantPanic(t, ErrIncompatible, func() { NewTyped(longs, IntegerFunnel) })
	wantPanic(t, ErrIncompatible, func() { NewTyped(longs, UUIDFunnel) })
	wantPanic(t, ErrIncompatible, func() { NewTyped(utf8, LongFunnel) })
	wantPanic(t, ErrIncompatible, func() { NewTyped(chars, StringFunnel(UTF8)) })
	wantPanic(t, ErrIncompatible, func() { NewTyped(utf8, StringFunnel(UTF16)) })
	wantPanic(t, ErrIncompatible, func() { NewTyped(windows1252, StringFunnel(ISO88591)) })
	own := func(n int, sink *Sink) { sink.PutLong(int64(n)) }
	if !NewTyped(longs, LongFunnel).MightContain(7) || !NewTyped(longs, own).MightContain(7) || !NewTyped(chars, StringFunnel(UTF16LE)).MightContain("é€7") {
		t.Error("a funnel that agrees lost a key")
	}

	ints := NewTyped(open(t, "funnel_integer.bin"), IntegerFunnel)
	wantError(t, ints.UnmarshalBinary(marshal(t, longs)), ErrIncompatible, "longFunnel()")
	wantBytes(t, marshal(t, ints), fixture(t, "funnel_integer.bin"))
	must(t, ints.Filter().UnmarshalBinary(marshal(t, longs)))
	wantPanic(t, ErrIncompatible, func() { ints.MightContain(7) })
}
