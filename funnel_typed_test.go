package bloomfilter

import (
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
