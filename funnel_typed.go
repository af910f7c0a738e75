//go:build go1.21
// +build go1.21

package bloomfilter

import (
	"io"
	"reflect"
)

// A Funnel puts a key's parts into a sink, as Guava's Funnel does. It must not
// keep the sink. It needs Go 1.21.
type Funnel[T any] func(T, *Sink)

// Digest hashes key through the funnel. The result is a key for any Bloom
// filter, and a slice of them is a batch. A nil funnel panics with
// [ErrUninitialized].
func (f Funnel[T]) Digest(key T) Digest { return f.digest(key, codeOf(f)) }

// A function's code shows which it is, since functions cannot be compared.
func codeOf(funnel any) uintptr { return reflect.ValueOf(funnel).Pointer() }

var longCode, integerCode, utf8Code, uuidCode = codeOf(LongFunnel), codeOf(IntegerFunnel), codeOf(utf8Funnel), codeOf(UUIDFunnel)

// digest spares the built-in funnels a sink.
func (f Funnel[T]) digest(key T, code uintptr) Digest {
	switch code {
	case longCode:
		return murmur3Integer(any(key).(int64), 8)
	case utf8Code:
		return murmur3(stringBytes(any(key).(string)))
	case integerCode:
		return murmur3Integer(int64(any(key).(int32)), 4)
	case uuidCode:
		return murmur3Pair(uuidHalves(any(&key).(*[16]byte)))
	case 0:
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
	code   uintptr
}

// NewTyped binds filter to funnel, which must put the same bytes as the Java
// funnel does and must not keep the sink.
func NewTyped[T any](filter *BloomFilter, funnel func(T, *Sink)) *Typed[T] {
	return &Typed[T]{filter, funnel, codeOf(funnel)}
}

// Filter returns the filter underneath, for merging, batches and statistics.
func (t *Typed[T]) Filter() *BloomFilter { return t.filter }

// Put is [BloomFilter.Put] for the bytes that the funnel gives key.
func (t *Typed[T]) Put(key T) bool { return t.orZero().Put(t.funnel.digest(key, t.code)) }

// MightContain is [BloomFilter.MightContain] for the bytes that the funnel gives key.
func (t *Typed[T]) MightContain(key T) bool {
	return t.orZero().MightContain(t.funnel.digest(key, t.code))
}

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
