package bloomfilter

import "encoding/binary"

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
	sink.PutLong(int64(binary.BigEndian.Uint64(id[:]))).PutLong(int64(binary.BigEndian.Uint64(id[8:])))
}

// StringFunnel returns Guava's Funnels.stringFunnel(charset).
func StringFunnel(charset Charset) func(string, *Sink) {
	return func(text string, sink *Sink) { sink.PutString(text, charset) }
}
