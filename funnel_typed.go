package bloomfilter

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
)

// A Typed is a filter bound to a funnel, like Java's BloomFilter<T>. The
// compiler then checks each key's type, and the funnel alone decides its bytes.
//
// A Typed is safe for concurrent use if its funnel is. Only [NewTyped] makes a
// usable one. Any other, and one over a zero BloomFilter, returns
// [ErrUninitialized] or panics with it.
//
// It is saved as its filter is. A funnel cannot be saved, so to restore one,
// unmarshal into NewTyped(new(BloomFilter), funnel).
type Typed[T any] struct {
	filter   *BloomFilter
	funnel   Funnel[T]
	address  uintptr     // of the funnel
	encoding *javaFunnel // of the funnel, if it is a built-in one
}

// NewTyped binds filter to funnel, which must put the same bytes as the Java
// funnel does and must not keep the sink.
//
// It panics with [ErrIncompatible] if funnel is one of this package's and the
// filter's [BloomFilter.JavaFunnel] is a different one. So do Put and
// MightContain, if the filter is later reloaded with such a funnel. The batch
// methods then return that error.
func NewTyped[T any](filter *BloomFilter, funnel func(T, *Sink)) *Typed[T] {
	address := addressOf(funnel)
	t := &Typed[T]{filter, funnel, address, builtInEncoding(address)}
	if _, err := t.checkedBits(); errors.Is(err, ErrIncompatible) {
		panic(err)
	}
	return t
}

// checkAgreement refuses a built-in funnel's encoding if the recorded funnel
// certainly has another. Either may be nil.
func checkAgreement(recorded, encoding *javaFunnel) error {
	if encoding == nil || recorded == nil || recorded.takes == anyKey {
		return nil
	}
	if recorded.takes == encoding.takes && recorded.charset == encoding.charset {
		return nil
	}
	return errorf(ErrIncompatible, "Java built the filter with %s, so this Typed's funnel would not find its keys; give NewTyped the same funnel", recorded)
}

// checkedBits returns the filter's bits, unless this Typed could not find keys in them.
func (t *Typed[T]) checkedBits() (*bitArray, error) {
	a := t.orZero().bits()
	if a == nil || t.funnel == nil {
		return nil, ErrUninitialized
	}
	return a, checkAgreement(a.funnel, t.encoding)
}

// mustBits is checkedBits for a method with no error result.
func (t *Typed[T]) mustBits() *bitArray {
	a, err := t.checkedBits()
	if err != nil {
		panic(err)
	}
	return a
}

// Filter returns the filter underneath, for merging and statistics. Keys that are
// given to it do not pass through the funnel, so they may not match this Typed's.
func (t *Typed[T]) Filter() *BloomFilter { return t.filter }

// Put is [BloomFilter.Put] for the bytes that the funnel gives key.
func (t *Typed[T]) Put(key T) bool {
	t.mustBits()
	return t.filter.Put(t.funnel.digest(key, t.address))
}

// MightContain is [BloomFilter.MightContain] for the bytes that the funnel gives key.
func (t *Typed[T]) MightContain(key T) bool {
	a := t.mustBits()
	a.share(&t.filter.mu)
	return a.has(t.funnel.digest(key, t.address))
}

// PutBatch is [BloomFilter.PutBatch] for the bytes that the funnel gives each key.
func (t *Typed[T]) PutBatch(keys []T) (changed int, err error) {
	if _, err := t.checkedBits(); err != nil {
		return 0, err
	}
	b := t.batch(keys)
	return t.filter.putBatch(&b, nil), nil
}

// PutIfAbsentBatch is [BloomFilter.PutIfAbsentBatch] for the bytes that the funnel gives each key.
func (t *Typed[T]) PutIfAbsentBatch(keys []T, added []bool) error {
	if _, err := t.checkedBits(); err != nil {
		return err
	}
	b := t.batch(keys)
	if err := b.checkRoom(added); err != nil {
		return err
	}
	t.filter.putBatch(&b, added)
	return nil
}

// MightContainBatch is [BloomFilter.MightContainBatch] for the bytes that the funnel gives each key.
func (t *Typed[T]) MightContainBatch(keys []T, results []bool) error {
	a, err := t.checkedBits()
	if err != nil {
		return err
	}
	b := t.batch(keys)
	if err := b.checkRoom(results); err != nil {
		return err
	}
	t.filter.lookUpBatch(a, &b, results)
	return nil
}

// batch takes a shorter way for the two built-in funnels that would otherwise be a
// tenth or more slower than plain keys.
func (t *Typed[T]) batch(keys []T) batch {
	b := batch{count: len(keys)}
	switch t.address {
	case utf8Address:
		b.first, _ = viewSlice(keys, reflect.TypeFor[T]())
	case uuidAddress:
		ids := any(keys).([][16]byte)
		b.digestAt = func(i int) Digest { return murmur3Pair(uuidHalves(&ids[i])) }
	default:
		b.digestAt = func(i int) Digest { return t.funnel.digest(keys[i], t.address) }
	}
	return b
}

// WriteTo is [BloomFilter.WriteTo].
func (t Typed[T]) WriteTo(w io.Writer) (int64, error) { return t.orZero().WriteTo(w) }

// MarshalBinary is [BloomFilter.MarshalBinary].
func (t Typed[T]) MarshalBinary() ([]byte, error) { return t.orZero().MarshalBinary() }

// MarshalText is [BloomFilter.MarshalText].
func (t Typed[T]) MarshalText() ([]byte, error) { return t.orZero().MarshalText() }

// UnmarshalBinary is [BloomFilter.UnmarshalBinary], and keeps the funnel. Data
// that records a different built-in funnel gives [ErrIncompatible].
func (t *Typed[T]) UnmarshalBinary(data []byte) error {
	if t.filter == nil || t.funnel == nil {
		return errorf(ErrUninitialized, "a funnel is not saved, so unmarshal into NewTyped(new(BloomFilter), funnel)")
	}
	s, err := parseSnapshot(data, unlimited)
	if err != nil {
		return err
	}
	if err := checkAgreement(s.funnel, t.encoding); err != nil {
		return err
	}
	return t.filter.reload(s.bits())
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

// String returns one line of the filter's statistics.
func (t Typed[T]) String() string { return describe("Typed", t.orZero().Stats()) }

// Format prints what String returns, whatever the verb.
func (t Typed[T]) Format(s fmt.State, _ rune) { io.WriteString(s, t.String()) }

// LogValue logs what String returns.
func (t Typed[T]) LogValue() slog.Value { return logLine(t) }
