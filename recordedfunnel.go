package bloomfilter

import (
	"strings"
)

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
	return k.kind != arrayKey // such as a UUID, which Java would have put as text or numbers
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

// parseTrailer reads whatever follows a snapshot, which may be nothing.
func parseTrailer(data []byte) (*javaFunnel, error) {
	if len(data) == 0 {
		return nil, nil
	}
	if !mayStartTrailer(data) {
		return nil, errorf(ErrInvalidSnapshot, "trailing bytes follow the snapshot; if it is part of a longer stream, read it with ReadNext")
	}
	c, _ := readEnvelope(data, funnelFormat)
	name := c.take(uint64(c.remaining()))
	return funnelNamed(string(name)), c.err
}

// mayStartTrailer reports whether data is a trailer, or could become one with more bytes.
func mayStartTrailer(data []byte) bool {
	mark := data[:min(len(data), len(funnelFormat.mark))]
	if !strings.HasPrefix(funnelFormat.mark, string(mark)) {
		return false
	}
	size, known := statedSize(data)
	return !known || uint64(len(data)) <= min(size, envelopeSize+maxFunnelName)
}
