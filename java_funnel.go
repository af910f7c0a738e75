package bloomfilter

import (
	"math"
	"strings"
)

// JavaFunnel names the funnel that the filter's Java stream recorded. One of
// Guava's is named by its call, as in "longFunnel()" or "stringFunnel(UTF-16)",
// and any other by its class. It is empty if none was recorded.
//
// Under a custom or sequential funnel, plain keys are hashed as in any other
// filter, so write the same funnel in Go: see [Sink].
//
// A snapshot has no place for the funnel, so ToBytes and WriteTo leave it out.
// MarshalBinary and MarshalText keep it if it changes how keys are encoded.
func (f *BloomFilter) JavaFunnel() string {
	if a := f.bits(); a != nil {
		return a.funnel.String()
	}
	return ""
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
	return name[:smaller(len(name), maxFunnelName)]
}

func (f *javaFunnel) String() string {
	if f == nil {
		return ""
	}
	return f.name
}

// reencodes reports whether a filter that lost the funnel would lose keys.
func (f *javaFunnel) reencodes() bool {
	return f != nil && f.takes != anyKey && !(f.takes == javaString && f.charset == UTF8)
}

// suits reports false for a string or integer that cannot be encoded as Java would.
func (f *javaFunnel) suits(k keyView) bool {
	switch {
	case f.takes == anyKey || k.kind != stringKey && k.kind < intKey:
		return true
	case k.kind == stringKey:
		return f.takes == javaString
	case f.takes != javaInt:
		return f.takes == javaLong
	}
	value, size := k.integer()
	return size == 4 || value <= math.MaxInt32 && (value >= 0 || k.kind == int64Key && value >= math.MinInt32)
}

func (f *javaFunnel) hash(k keyView) (Digest, bool) {
	switch {
	case !f.suits(k):
		return Digest{}, false
	case k.kind == stringKey && f.takes == javaString && f.charset != UTF8:
		return borrowSink().PutString(k.text(), f.charset).hashAndReturn(), true
	case k.kind < intKey || f.takes == anyKey:
		return k.hash()
	}
	value, _ := k.integer()
	if f.takes == javaInt {
		return murmur3Integer(value, 4), true
	}
	return murmur3Integer(value, 8), true
}

// A marshalled filter's funnel follows its snapshot, where Guava does not look.

func (f *javaFunnel) appendTo(b []byte) ([]byte, error) {
	if !f.reencodes() {
		return b, nil
	}
	e := appendTo(b).openEnvelope(funnelFormat, int64(len(f.name)))
	copy(e.room(len(f.name)), f.name)
	e.seal()
	return e.appended(b)
}

func readFunnel(data []byte) (*javaFunnel, error) {
	c, _ := readEnvelope(data, funnelFormat)
	return funnelNamed(string(c.take(uint64(c.remaining())))), c.err
}
