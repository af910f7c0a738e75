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
	most, least := uuidHalves(&id)
	sink.PutLong(int64(most)).PutLong(int64(least))
}

func uuidHalves(id *[16]byte) (most, least uint64) {
	return binary.BigEndian.Uint64(id[:8]), binary.BigEndian.Uint64(id[8:])
}

// StringFunnel returns Guava's Funnels.stringFunnel(charset).
func StringFunnel(charset Charset) func(string, *Sink) {
	if charset == UTF8 {
		return utf8Funnel
	}
	return func(text string, sink *Sink) { sink.PutString(text, charset) }
}

func utf8Funnel(text string, sink *Sink) { sink.PutString(text, UTF8) }
