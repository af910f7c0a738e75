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

func unknownCharset(charset Charset) error {
	return errorf(ErrInvalidArgument, "unknown charset %d", charset)
}
