package bloomfilter

import (
	"strings"
)

// Projects that relocate Guava change the start of these names.
const (
	serialFormClass = ".hash.BloomFilter$SerialForm"
	strategyClass   = ".hash.BloomFilterStrategies"

	serialFormFields = "InumHashFunctions;[data;Lfunnel;Lstrategy;"
	javaMark         = "\xAC\xED\x00\x05"
)

// FromJavaSerialized reads the one Guava BloomFilter in a stream of at most
// [DefaultMaxSerializedSize] bytes that Java's ObjectOutputStream wrote. Guava
// may be relocated, as in Spark. Nothing in the stream is run, and no reference
// to data is kept.
//
// If the stream has BloomFilter objects, those are its filters. They may lie
// beside other values, or inside an object, collection or array. Otherwise its
// filters are what writeTo wrote to the stream. Nothing marks where that starts,
// so bytes that can be read in two ways give [ErrInvalidSnapshot]: open those
// with [JavaBlocks].
//
// If the stream records one of Guava's own funnels, the filter encodes string
// and integer keys as that funnel does, and a key that the funnel cannot take
// is unsupported. A []byte or a Digest counts as already encoded. See
// [BloomFilter.JavaFunnel].
func FromJavaSerialized(data []byte) (*BloomFilter, error) {
	return FromJavaSerializedWithLimit(data, DefaultMaxSerializedSize)
}

// FromJavaSerializedWithLimit is [FromJavaSerialized] with a limit of maxBytes
// on the length of data.
func FromJavaSerializedWithLimit(data []byte, maxBytes int) (*BloomFilter, error) {
	found, err := findJavaFilters(data, limit{maxBytes, "FromJavaSerializedWithLimit"})
	if err != nil {
		return nil, err
	}
	if len(found) > 1 {
		return nil, errorf(ErrInvalidSnapshot, "the Java stream holds %d filters; AllFromJavaSerialized reads them all", len(found))
	}
	return found[0].decode(), nil
}

// AllFromJavaSerialized is [FromJavaSerializedWithLimit] for a stream with one
// filter or more, which it returns in the order written. An object that was
// written twice counts once, because Java writes only a reference the second time.
func AllFromJavaSerialized(data []byte, maxBytes int) ([]*BloomFilter, error) {
	found, err := findJavaFilters(data, limit{maxBytes, "the maxBytes of AllFromJavaSerialized"})
	if err != nil {
		return nil, err
	}
	var filters []*BloomFilter
	for _, s := range found {
		filters = append(filters, s.decode())
	}
	return filters, nil
}

// findJavaFilters returns at least one filter, or an error.
func findJavaFilters(data []byte, l limit) ([]snapshot, error) {
	if err := checkLimit(l.bytes); err != nil {
		return nil, err
	}
	if err := l.check(int64(len(data))); err != nil {
		return nil, err
	}
	s, err := walkJavaStream(data)
	if err != nil {
		return nil, err
	}
	if len(s.filters) > 0 {
		return s.filters, nil
	}
	found, err := s.snapshotsInRuns()
	switch {
	case err != nil:
		return nil, err
	case len(found) > 0:
		return found, nil
	case len(data) == len(javaMark):
		return nil, truncatedf("the Java stream ends before its first value")
	case s.firstClass != "":
		return nil, errorf(ErrInvalidSnapshot, "the Java stream holds a %.200q, and no Guava BloomFilter", s.firstClass)
	}
	return nil, errorf(ErrInvalidSnapshot, "the Java stream holds no Guava BloomFilter; JavaBlocks returns any numbers and text in it")
}

// filter reads the fields of Guava's SerialForm.
func (s *javaStream) filter(class *javaClass) {
	if class.version != 1 || class.flags != flagSerializable || class.super != nil || class.signature != serialFormFields {
		s.invalid("the Java stream has an unknown layout of %.200q", class.name)
	}
	// Take a place in the list now, ahead of any filter inside the funnel.
	place := len(s.filters)
	s.filters = append(s.filters, snapshot{})

	hashes := int32(s.number(4))
	payload := s.filterBits()
	funnel := s.value()
	if funnel.tag != tagObject && funnel.tag != tagEnum {
		s.invalid("the filter's funnel is not a Java object")
	}
	strategy := s.strategy()

	h := header{strategy, int(hashes), len(payload) / 8}
	s.fail(h.check(unlimited))
	if s.err == nil {
		s.filters[place] = snapshot{h, payload, funnelNamed(funnelName(funnel))}
	}
}

// filterBits refuses a reference to an earlier array. Java never writes one here,
// and it would let a few bytes of input cost a whole filter's memory.
func (s *javaStream) filterBits() []byte {
	isReference := s.peek() == tagReference
	array := s.value()
	if isReference || array.tag != tagArray || array.class.name != "[J" {
		s.invalid("the filter's bits are not a Java long[] of its own")
	}
	return array.data
}

func (s *javaStream) strategy() scheme {
	constant := s.value()
	if constant.tag == tagEnum && strings.HasSuffix(constant.class.name, strategyClass) {
		for _, known := range []scheme{mitz32, mitz64} {
			if string(constant.data) == known.String() {
				return known
			}
		}
	}
	s.invalid("the filter's strategy is neither %v nor %v", mitz32, mitz64)
	return noScheme
}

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
