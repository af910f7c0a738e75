//go:build go1.21
// +build go1.21

package bloomfilter

import "sync"

// A Typed is a filter bound to a funnel, like Java's BloomFilter<T>. The
// compiler then checks each key's type, and the funnel alone decides its bytes.
// It needs Go 1.21.
//
// A Typed is safe for concurrent use if its funnel is. Only [NewTyped] makes
// a usable one; otherwise it panics with [ErrUninitialized], as it does over a
// zero BloomFilter.
type Typed[T any] struct {
	filter *BloomFilter
	funnel func(T, *Sink)
}

// NewTyped binds filter to funnel, which must put the same bytes as the Java
// funnel does and must not keep the sink.
func NewTyped[T any](filter *BloomFilter, funnel func(T, *Sink)) *Typed[T] {
	return &Typed[T]{filter, funnel}
}

// Filter returns the filter underneath, for saving, merging and statistics.
func (t *Typed[T]) Filter() *BloomFilter { return t.filter }

// Put is [BloomFilter.Put] for the bytes that the funnel gives key.
func (t *Typed[T]) Put(key T) bool {
	sink := t.fill(key)
	changed := t.filter.Put(sink.data)
	sinks.Put(sink)
	return changed
}

// MightContain is [BloomFilter.MightContain] for the bytes that the funnel gives key.
func (t *Typed[T]) MightContain(key T) bool {
	sink := t.fill(key)
	found := t.filter.MightContain(sink.data)
	sinks.Put(sink)
	return found
}

// A sink escapes through the funnel, so it cannot live on the stack.
var sinks = sync.Pool{New: func() any { return &Sink{make([]byte, 0, 128)} }}

func (t *Typed[T]) fill(key T) *Sink {
	if t.filter == nil || t.funnel == nil {
		panic(ErrUninitialized)
	}
	sink := sinks.Get().(*Sink)
	sink.Reset()
	t.funnel(key, sink)
	return sink
}

// IntegerFunnel is Guava's Funnels.integerFunnel().
func IntegerFunnel(n int32, sink *Sink) { sink.PutInt(n) }

// LongFunnel is Guava's Funnels.longFunnel().
func LongFunnel(n int64, sink *Sink) { sink.PutLong(n) }

// StringFunnel returns Guava's Funnels.stringFunnel(charset).
func StringFunnel(charset Charset) func(string, *Sink) {
	return func(text string, sink *Sink) { sink.PutString(text, charset) }
}

// SequentialFunnel returns Guava's Funnels.sequentialFunnel(element): each
// element in turn, with nothing between them.
func SequentialFunnel[T any](element func(T, *Sink)) func([]T, *Sink) {
	return func(elements []T, sink *Sink) {
		for _, e := range elements {
			element(e, sink)
		}
	}
}
