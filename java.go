package bloomfilter

const (
	serialFormClass  = "com.google.common.hash.BloomFilter$SerialForm"
	serialFormFields = "InumHashFunctions;[data;Lfunnel;Lstrategy;"
	strategyClass    = "com.google.common.hash.BloomFilterStrategies"
)

// FromJavaSerialized reads a stream of at most [DefaultMaxSerializedSize] bytes
// in which Java's ObjectOutputStream wrote one Guava BloomFilter and nothing
// else. The funnel is skipped, not run: keys must be given as it would encode
// them, with a [Sink] if need be. It keeps no reference to data.
func FromJavaSerialized(data []byte) (*BloomFilter, error) {
	return FromJavaSerializedWithLimit(data, DefaultMaxSerializedSize)
}

// FromJavaSerializedWithLimit is [FromJavaSerialized] with a limit of maxBytes
// on the length of data.
func FromJavaSerializedWithLimit(data []byte, maxBytes int) (*BloomFilter, error) {
	if err := checkLimit(maxBytes); err != nil {
		return nil, err
	}
	if err := (limit{maxBytes, "FromJavaSerializedWithLimit"}).check(int64(len(data))); err != nil {
		return nil, err
	}
	s := javaStream{cursor: cursor{data: data}}
	if s.number(4) != 0xACED0005 {
		s.invalid("Java serialization starts AC ED 00 05, and this does not; FromBytes reads what writeTo wrote")
	}
	if s.number(1) != tagObject {
		s.invalid("the Java stream does not start with an object, so it is not a Guava BloomFilter")
	}
	if class := s.class(); class.name != serialFormClass {
		s.invalid("the Java stream holds a %.200q, not a Guava BloomFilter", class.name)
	} else if class.version != 1 || class.flags != flagSerializable || class.super != nil || class.signature != serialFormFields {
		s.invalid("the Java stream has an unknown layout of %s", serialFormClass)
	}
	s.remember(javaValue{tag: tagObject})

	hashes := int32(s.number(4))
	words := s.value()
	if words.tag != tagArray || words.class.name != "[J" {
		s.invalid("the filter's bits are not a Java long[]")
	}
	if funnel := s.value(); funnel.tag != tagObject && funnel.tag != tagEnum {
		s.invalid("the filter's funnel is not a Java object")
	}
	h := header{strategyScheme(&s), int(hashes), len(words.data) / 8}
	if err := s.end(); err != nil {
		return nil, err
	}
	if err := h.check(unlimited); err != nil {
		return nil, err
	}
	return wrap(h.decode(words.data), nil)
}

func strategyScheme(s *javaStream) scheme {
	if v := s.value(); v.tag == tagEnum && v.class.name == strategyClass {
		for _, known := range []scheme{mitz32, mitz64} {
			if string(v.data) == known.String() {
				return known
			}
		}
	}
	s.invalid("the filter's strategy is neither %v nor %v", mitz32, mitz64)
	return noScheme
}
