package bloomfilter

import (
	"encoding/binary"
	"reflect"
)

// IntegerFunnel is Guava's Funnels.integerFunnel().
func IntegerFunnel(n int32, sink *Sink) { sink.PutInt(n) }

// LongFunnel is Guava's Funnels.longFunnel().
func LongFunnel(n int64, sink *Sink) { sink.PutLong(n) }

// UUIDFunnel is the usual funnel for a java.util.UUID:
//
//	sink.putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits())
//
// That reverses each half, so it is not the key that id is without a funnel.
func UUIDFunnel(id [16]byte, sink *Sink) {
	most, least := uuidHalves(&id)
	sink.PutLong(int64(most)).PutLong(int64(least))
}

func uuidHalves(id *[16]byte) (most, least uint64) {
	return binary.BigEndian.Uint64(id[:8]), binary.BigEndian.Uint64(id[8:])
}

// StringFunnel returns Guava's Funnels.stringFunnel(charset). It panics if
// charset is not one of the constants.
func StringFunnel(charset Charset) func(string, *Sink) {
	if charset < 0 || int(charset) >= len(stringFunnels) {
		panic(unknownCharset(charset))
	}
	return stringFunnels[charset]
}

// stringFunnels has a function of its own for each charset, so that [NewTyped]
// can tell them apart.
var stringFunnels = [...]func(string, *Sink){
	UTF8:     func(text string, sink *Sink) { sink.PutString(text, UTF8) },
	UTF16:    func(text string, sink *Sink) { sink.PutString(text, UTF16) },
	UTF16BE:  func(text string, sink *Sink) { sink.PutString(text, UTF16BE) },
	UTF16LE:  func(text string, sink *Sink) { sink.PutString(text, UTF16LE) },
	ISO88591: func(text string, sink *Sink) { sink.PutString(text, ISO88591) },
	USASCII:  func(text string, sink *Sink) { sink.PutString(text, USASCII) },
}

// A Funnel puts a key's parts into a sink, as Guava's Funnel does. It must not
// keep the sink.
type Funnel[T any] func(T, *Sink)

// Digest hashes key through the funnel. The result is a key for any Bloom
// filter, and a slice of them is a batch. A nil funnel panics with
// [ErrUninitialized].
func (f Funnel[T]) Digest(key T) Digest { return f.digest(key, addressOf(f)) }

// addressOf identifies a funnel by where its code is, since Go cannot compare functions.
func addressOf(funnel any) uintptr { return reflect.ValueOf(funnel).Pointer() }

var (
	longAddress    = addressOf(LongFunnel)
	integerAddress = addressOf(IntegerFunnel)
	uuidAddress    = addressOf(UUIDFunnel)
	utf8Address    = addressOf(StringFunnel(UTF8))
)

// digest hashes the commonest built-in funnels' keys without a sink, which
// would make a lookup half as slow again.
func (f Funnel[T]) digest(key T, address uintptr) Digest {
	switch address {
	case longAddress:
		return murmur3Integer(any(key).(int64), 8)
	case utf8Address:
		return murmur3(stringBytes(any(key).(string)))
	case integerAddress:
		return murmur3Integer(int64(any(key).(int32)), 4)
	case uuidAddress:
		return murmur3Pair(uuidHalves(any(&key).(*[16]byte)))
	case 0:
		panic(ErrUninitialized)
	}
	sink := borrowSink()
	f(key, sink)
	return sink.hashAndReturn()
}

// builtInEncoding says how one of this package's funnels encodes a key. It is
// nil for any other funnel.
func builtInEncoding(address uintptr) *javaFunnel {
	switch address {
	case longAddress:
		return &javaFunnel{takes: javaLong}
	case integerAddress:
		return &javaFunnel{takes: javaInt}
	case uuidAddress:
		return &javaFunnel{takes: javaUUID}
	}
	for charset, funnel := range stringFunnels {
		if address == addressOf(funnel) {
			return &javaFunnel{takes: javaString, charset: Charset(charset)}
		}
	}
	return nil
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
