package bloomfilter

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"strings"
	"sync"
	"unicode/utf16"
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

func unknownCharset(charset Charset) error {
	return errorf(ErrInvalidArgument, "unknown charset %d", charset)
}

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

// JavaFunnel names the funnel that the filter's Java stream recorded. One of
// Guava's is named by its call, as in "longFunnel()" or "stringFunnel(UTF-16)",
// and any other by its class. It is empty if none was recorded.
//
// Under a custom or sequential funnel, plain keys are hashed as in any other
// filter, so write the same funnel in Go: see [Sink].
//
// A funnel that changes how keys are encoded stays with the filter through
// [WriteFile], marshalling and reloading. Only ToBytes and WriteTo leave it out,
// because they give Guava's bare snapshot.
func (f *BloomFilter) JavaFunnel() string {
	if a := f.bits(); a != nil {
		return a.funnel.String()
	}
	return ""
}

// checkSameEncoding refuses to mix the bits of filters that may encode a key differently.
func checkSameEncoding(a, b *javaFunnel) error {
	if a == nil {
		a, b = b, a
	}
	if b != nil && a.name != b.name {
		return errorf(ErrIncompatible, "the Java funnel is %q and %q; build both with the same one", a, b)
	}
	if b == nil && a.reencodes() {
		return errorf(ErrIncompatible, "one filter encodes its keys with Java's %s, and the other records no funnel; "+
			"to drop the funnel on purpose, use FromBytes(filter.ToBytes()), and from then on encode the keys yourself", a)
	}
	return nil
}

// A javaFunnel is what a stream recorded. Nil is none.
type javaFunnel struct {
	name    string
	takes   funnelInput
	charset Charset
}

type funnelInput uint8

const (
	anyKey funnelInput = iota // hashed as if there were no funnel
	javaInt
	javaLong
	javaString
	javaUUID  // only in Go: Guava has no such funnel to record
	onlyBytes // a string funnel whose charset Sink lacks
)

var builtInFunnels = []javaFunnel{
	{"integerFunnel()", javaInt, 0},
	{"longFunnel()", javaLong, 0},
	{"unencodedCharsFunnel()", javaString, UTF16LE},
	{"stringFunnel(UTF-8)", javaString, UTF8},
	{"stringFunnel(UTF-16)", javaString, UTF16},
	{"stringFunnel(UTF-16BE)", javaString, UTF16BE},
	{"stringFunnel(UTF-16LE)", javaString, UTF16LE},
	{"stringFunnel(ISO-8859-1)", javaString, ISO88591},
	{"stringFunnel(US-ASCII)", javaString, USASCII},
}

func funnelNamed(name string) *javaFunnel {
	for i := range builtInFunnels {
		if builtInFunnels[i].name == name {
			return &builtInFunnels[i]
		}
	}
	if strings.HasPrefix(name, "stringFunnel(") {
		return &javaFunnel{name: name, takes: onlyBytes}
	}
	return &javaFunnel{name: name}
}

// maxFunnelName keeps a stream from making every filter in it hold a long name.
const maxFunnelName = 250

// funnelName names an object or enum constant of a Java stream.
func funnelName(v javaValue) string {
	name := v.class.name
	for _, guava := range [...]struct{ class, call string }{
		{"ByteArrayFunnel", "byteArrayFunnel"},
		{"IntegerFunnel", "integerFunnel"},
		{"LongFunnel", "longFunnel"},
		{"UnencodedCharsFunnel", "unencodedCharsFunnel"},
		{"StringFunnel", "unencodedCharsFunnel"}, // Guava 14's stringFunnel()
		{"StringCharsetFunnel$SerializedForm", "stringFunnel"},
		{"SequentialFunnel", "sequentialFunnel"},
	} {
		if strings.HasSuffix(v.class.name, ".hash.Funnels$"+guava.class) {
			name = guava.call + "(" + v.field + ")"
		}
	}
	return name[:min(len(name), maxFunnelName)]
}

func (f *javaFunnel) String() string {
	if f == nil {
		return ""
	}
	return f.name
}

// reencodes reports whether the funnel gives some key other bytes than its Go
// type does, so that a filter would lose keys without it.
func (f *javaFunnel) reencodes() bool {
	if f == nil || f.takes == anyKey {
		return false
	}
	return f.takes != javaString || f.charset != UTF8
}

// suits reports whether a key is supported, and can be encoded as Java would.
func (f *javaFunnel) suits(k keyView) bool {
	switch {
	case k.kind == noKey:
		return false
	case f == nil || f.takes == anyKey:
		return true
	case k.kind == stringKey:
		return f.takes == javaString
	case k.kind.isInteger():
		return f.takes == javaLong || f.takes == javaInt && k.fitsJavaInt()
	}
	return true
}

// hash encodes and hashes a key that suits the funnel.
func (f *javaFunnel) hash(k keyView) Digest {
	switch {
	case !f.reencodes():
	case k.kind == stringKey:
		sink := borrowSink()
		sink.PutString(k.text(), f.charset)
		return sink.hashAndReturn()
	case k.kind.isInteger() && f.takes == javaInt:
		value, _ := k.integer()
		return murmur3Integer(value, 4)
	case k.kind.isInteger():
		value, _ := k.integer()
		return murmur3Integer(value, 8)
	}
	return k.hash()
}

// trailer returns what follows a saved snapshot, where Guava does not look. It
// is empty unless the funnel changes how keys are encoded.
func (f *javaFunnel) trailer() []byte {
	if !f.reencodes() {
		return nil
	}
	var e encoder
	e.openEnvelope(funnelFormat, int64(len(f.name)))
	copy(e.room(len(f.name)), f.name)
	e.seal()
	return e.buffer
}

func parseTrailer(data []byte) (*javaFunnel, error) {
	c, _ := readEnvelope(data, funnelFormat)
	name := c.take(uint64(c.remaining()))
	return funnelNamed(string(name)), c.err
}

// readTrailer reads the funnel that follows a snapshot in a stream, if there is
// one. It looks only where it can put back whatever else it finds.
func readTrailer(r io.Reader) (*javaFunnel, error) {
	ahead, err := lookAhead(r, envelopeSize+maxFunnelName)
	if err != nil {
		return nil, readError(err)
	}
	mark := ahead[:min(len(ahead), len(funnelFormat.mark))]
	if len(mark) == 0 || !strings.HasPrefix(funnelFormat.mark, string(mark)) {
		return nil, nil
	}
	trailer := firstEnvelope(ahead)
	if _, err := io.CopyN(io.Discard, r, int64(len(trailer))); err != nil {
		return nil, readError(err)
	}
	return parseTrailer(trailer)
}

// lookAhead returns up to n of a stream's next bytes, and leaves them unread. It
// returns none if the stream cannot go back.
func lookAhead(r io.Reader, n int) ([]byte, error) {
	if buffer, ok := r.(*bytes.Buffer); ok {
		return buffer.Bytes()[:min(n, buffer.Len())], nil
	}
	seeker, ok := r.(io.Seeker)
	if !ok {
		return nil, nil
	}
	offset, err := seeker.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, nil // such as a pipe, which is an os.File too
	}
	ahead, err := io.ReadAll(io.LimitReader(r, int64(n)))
	if err != nil {
		return nil, err
	}
	_, err = seeker.Seek(offset, io.SeekStart)
	return ahead, err
}
