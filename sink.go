package bloomfilter

import (
	"encoding/binary"
	"math"
	"sync"
	"unicode/utf16"
)

// A Charset is one of Java's StandardCharsets.
type Charset int

const (
	UTF8     Charset = iota // the string's own bytes
	UTF16                   // FE FF, then UTF16BE; nothing for the empty string
	UTF16BE                 // big-endian, with no mark
	UTF16LE                 // little-endian, with no mark
	ISO88591                // '?' for each code point above U+00FF
	USASCII                 // '?' for each code point above U+007F
)

// A Sink builds a key from parts, as Guava's PrimitiveSink does, so that a Java
// funnel carries over line by line. Each Put method appends, numbers in
// little-endian order, and returns the sink.
//
// The zero value is ready to use. A Sink is not safe for concurrent use.
type Sink struct {
	data []byte
}

// A sink escapes through a funnel, so it cannot live on the stack.
var sinks = sync.Pool{New: func() any { return &Sink{make([]byte, 0, 128)} }}

func borrowSink() *Sink { return sinks.Get().(*Sink) }

func (s *Sink) hashAndReturn() Digest {
	d := murmur3(s.data)
	s.Reset()
	sinks.Put(s)
	return d
}

// Bytes returns the key. It is valid until the sink next changes.
func (s *Sink) Bytes() []byte { return s.data }

// Reset empties the sink and keeps its memory.
func (s *Sink) Reset() { s.data = s.data[:0] }

// PutByte appends a Java byte.
func (s *Sink) PutByte(b byte) *Sink {
	s.data = append(s.data, b)
	return s
}

// PutBytes appends data, with no length.
func (s *Sink) PutBytes(data []byte) *Sink {
	s.data = append(s.data, data...)
	return s
}

// PutBoolean appends the byte 1 or 0.
func (s *Sink) PutBoolean(b bool) *Sink {
	if b {
		return s.PutByte(1)
	}
	return s.PutByte(0)
}

// PutChar appends a Java char: one UTF-16 code unit.
func (s *Sink) PutChar(c uint16) *Sink {
	s.data = binary.LittleEndian.AppendUint16(s.data, c)
	return s
}

// PutShort appends a Java short.
func (s *Sink) PutShort(n int16) *Sink { return s.PutChar(uint16(n)) }

// PutInt appends a Java int.
func (s *Sink) PutInt(n int32) *Sink {
	s.data = binary.LittleEndian.AppendUint32(s.data, uint32(n))
	return s
}

// PutLong appends a Java long.
func (s *Sink) PutLong(n int64) *Sink {
	s.data = binary.LittleEndian.AppendUint64(s.data, uint64(n))
	return s
}

// PutFloat appends the bits of a Java float.
func (s *Sink) PutFloat(x float32) *Sink { return s.PutInt(int32(math.Float32bits(x))) }

// PutDouble appends the bits of a Java double. Go's math.NaN() and Java's
// Double.NaN have different bits, and so are different keys.
func (s *Sink) PutDouble(x float64) *Sink { return s.PutLong(int64(math.Float64bits(x))) }

// PutUnencodedChars appends each of the chars that Java would hold for text.
func (s *Sink) PutUnencodedChars(text string) *Sink { return s.PutString(text, UTF16LE) }

// PutString appends text in a charset, as Java's String.getBytes does. Except
// under UTF8, each byte that is not valid UTF-8 counts as U+FFFD. It panics if
// charset is not one of the constants.
func (s *Sink) PutString(text string, charset Charset) *Sink {
	switch charset {
	case UTF8:
		s.data = append(s.data, text...)
	case UTF16:
		if text != "" {
			s.data = append(s.data, 0xFE, 0xFF)
			s.data = appendUTF16(s.data, text, binary.BigEndian)
		}
	case UTF16BE:
		s.data = appendUTF16(s.data, text, binary.BigEndian)
	case UTF16LE:
		s.data = appendUTF16(s.data, text, binary.LittleEndian)
	case ISO88591:
		s.data = appendNarrow(s.data, text, 0xFF)
	case USASCII:
		s.data = appendNarrow(s.data, text, 0x7F)
	default:
		panic(unknownCharset(charset))
	}
	return s
}

// appendUTF16 appends text's UTF-16 code units in a byte order.
func appendUTF16(data []byte, text string, order binary.ByteOrder) []byte {
	for _, r := range text {
		if r > math.MaxUint16 {
			high, low := utf16.EncodeRune(r)
			data = appendUnit(data, high, order)
			r = low
		}
		data = appendUnit(data, r, order)
	}
	return data
}

// appendUnit is much faster than order.AppendUint16, which would be a call through an interface.
func appendUnit(data []byte, unit rune, order binary.ByteOrder) []byte {
	if order == binary.BigEndian {
		return append(data, byte(unit>>8), byte(unit))
	}
	return append(data, byte(unit), byte(unit>>8))
}

func appendNarrow(data []byte, text string, highest rune) []byte {
	for _, r := range text {
		if r > highest {
			r = '?'
		}
		data = append(data, byte(r))
	}
	return data
}

func unknownCharset(charset Charset) error {
	return errorf(ErrInvalidArgument, "unknown charset %d", charset)
}
