//go:build go1.21
// +build go1.21

package bloomfilter

import "io"

// A Funnel puts a key's parts into a sink, as Guava's Funnel does. It must not
// keep the sink. It needs Go 1.21.
type Funnel[T any] func(T, *Sink)

// Digest hashes key through the funnel. The result is a key for any Bloom
// filter, and a slice of them is a batch. A nil funnel panics with
// [ErrUninitialized].
func (f Funnel[T]) Digest(key T) Digest {
	if f == nil {
		panic(ErrUninitialized)
	}
	sink := borrowSink()
	f(key, sink)
	return sink.hashAndReturn()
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

// A Typed is a filter bound to a funnel, like Java's BloomFilter<T>. The
// compiler then checks each key's type, and the funnel alone decides its bytes.
// It needs Go 1.21.
//
// A Typed is safe for concurrent use if its funnel is. Only [NewTyped] makes a
// usable one. Any other returns [ErrUninitialized], or panics with it, as it
// does over a zero BloomFilter.
//
// It is saved as its filter is. A funnel cannot be saved, so to restore one,
// unmarshal into NewTyped(new(BloomFilter), funnel).
type Typed[T any] struct {
	filter *BloomFilter
	funnel Funnel[T]
}

// NewTyped binds filter to funnel, which must put the same bytes as the Java
// funnel does and must not keep the sink.
func NewTyped[T any](filter *BloomFilter, funnel func(T, *Sink)) *Typed[T] {
	return &Typed[T]{filter, funnel}
}

// Filter returns the filter underneath, for merging, batches and statistics.
func (t *Typed[T]) Filter() *BloomFilter { return t.filter }

// Put is [BloomFilter.Put] for the bytes that the funnel gives key.
func (t *Typed[T]) Put(key T) bool { return t.orZero().Put(t.funnel.Digest(key)) }

// MightContain is [BloomFilter.MightContain] for the bytes that the funnel gives key.
func (t *Typed[T]) MightContain(key T) bool { return t.orZero().MightContain(t.funnel.Digest(key)) }

// WriteTo is [BloomFilter.WriteTo].
func (t Typed[T]) WriteTo(w io.Writer) (int64, error) { return t.orZero().WriteTo(w) }

// MarshalBinary is [BloomFilter.MarshalBinary].
func (t Typed[T]) MarshalBinary() ([]byte, error) { return t.orZero().MarshalBinary() }

// MarshalText is [BloomFilter.MarshalText].
func (t Typed[T]) MarshalText() ([]byte, error) { return t.orZero().MarshalText() }

// UnmarshalBinary is [BloomFilter.UnmarshalBinary], and keeps the funnel.
func (t *Typed[T]) UnmarshalBinary(data []byte) error {
	if t.filter == nil || t.funnel == nil {
		return errorf(ErrUninitialized, "a funnel is not saved, so unmarshal into NewTyped(new(BloomFilter), funnel)")
	}
	return t.filter.UnmarshalBinary(data)
}

// UnmarshalText is [Typed.UnmarshalBinary] for base64.
func (t *Typed[T]) UnmarshalText(text []byte) error { return unmarshalText(text, t) }

// orZero lets a missing filter fail as a zero one does.
func (t Typed[T]) orZero() *BloomFilter {
	if t.filter == nil {
		return &zeroFilter
	}
	return t.filter
}
