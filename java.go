package bloomfilter

import "strings"

// Projects that relocate Guava change the start of these names.
const (
	serialFormClass = ".hash.BloomFilter$SerialForm"
	strategyClass   = ".hash.BloomFilterStrategies"

	serialFormFields = "InumHashFunctions;[data;Lfunnel;Lstrategy;"
	javaMark         = "\xAC\xED\x00\x05"
)

// FromJavaSerialized reads the one Guava BloomFilter in a stream of at most
// [DefaultMaxSerializedSize] bytes that Java's ObjectOutputStream wrote. The
// filter may lie anywhere: beside other values, inside an object, collection or
// array, or as what its writeTo wrote to the stream. Guava may be relocated, as
// in Spark. Nothing in the stream is run, and no reference to data is kept.
//
// If the stream records one of Guava's own funnels, the filter encodes string
// and integer keys as that funnel does, and a key that the funnel cannot take
// is unsupported. Bytes and digests count as already encoded. See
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
	} else if len(found) > 1 {
		return nil, errorf(ErrInvalidSnapshot, "the Java stream holds %d filters; AllFromJavaSerialized reads them all", len(found))
	}
	return found[0].decode(), nil
}

// AllFromJavaSerialized is [FromJavaSerializedWithLimit] for a stream with one
// filter or more, which it returns in the order written. An object that Java
// wrote only a reference to the second time counts once.
func AllFromJavaSerialized(data []byte, maxBytes int) ([]*BloomFilter, error) {
	found, err := findJavaFilters(data, limit{maxBytes, "the maxBytes of AllFromJavaSerialized"})
	var filters []*BloomFilter
	for _, s := range found {
		filters = append(filters, s.decode())
	}
	return filters, err
}

func findJavaFilters(data []byte, l limit) ([]snapshot, error) {
	if err := checkLimit(l.bytes); err != nil {
		return nil, err
	}
	if err := l.check(int64(len(data))); err != nil {
		return nil, err
	}
	s := javaStream{cursor: cursor{data: data}}
	if string(s.take(uint64(len(javaMark)))) != javaMark {
		if what := identify(data); what != "" && data[0] != javaMark[0] {
			s.invalid("these bytes are %s", what)
		}
		s.invalid("Java serialization starts AC ED 00 05, and this does not; FromBytes reads what writeTo wrote")
	}
	s.contents()
	switch {
	case len(s.filters) > 0:
	case s.offset == len(javaMark):
		s.fail(truncatedf("the Java stream ends before its first value"))
	case s.firstClass != "":
		s.invalid("the Java stream holds a %.200q, and no Guava BloomFilter", s.firstClass)
	default:
		s.invalid("the Java stream holds no Guava BloomFilter")
	}
	if s.err != nil {
		return nil, s.err
	}
	return s.filters, nil
}

// filter reads the fields of Guava's SerialForm.
func (s *javaStream) filter(class *javaClass) {
	if class.version != 1 || class.flags != flagSerializable || class.super != nil || class.signature != serialFormFields {
		s.invalid("the Java stream has an unknown layout of %.200q", class.name)
	}
	place := s.found(snapshot{}) // ahead of any filter inside the funnel
	hashes, start := int32(s.number(4)), s.offset
	words := s.value()
	// Java never shares the array, and sharing would let a few bytes cost a filter's memory.
	if words.tag != tagArray || words.class.name != "[J" || s.offset-start < len(words.data) {
		s.invalid("the filter's bits are not a Java long[] of its own")
	}
	funnel := s.value()
	if funnel.tag != tagObject && funnel.tag != tagEnum {
		s.invalid("the filter's funnel is not a Java object")
	}
	h := header{s.strategy(), int(hashes), len(words.data) / 8}
	if s.fail(h.check(unlimited)); s.err == nil {
		s.filters[place] = snapshot{h, words.data, funnelNamed(funnelName(funnel))}
	}
}

func (s *javaStream) found(filter snapshot) (place int) {
	if len(s.filters) == maxJavaHandles {
		s.fail(errorf(ErrTooLarge, "the Java stream has over %d filters; split it", maxJavaHandles))
	}
	s.filters = append(s.filters, filter)
	return len(s.filters) - 1
}

func (s *javaStream) strategy() scheme {
	if v := s.value(); v.tag == tagEnum && strings.HasSuffix(v.class.name, strategyClass) {
		for _, known := range []scheme{mitz32, mitz64} {
			if string(v.data) == known.String() {
				return known
			}
		}
	}
	s.invalid("the filter's strategy is neither %v nor %v", mitz32, mitz64)
	return noScheme
}
