package bloomfilter

import "strings"

// A filter can lie anywhere in a graph of Java objects, and only walking it shows
// where each one ends. A javaStream does that by the grammar of the Java Object
// Serialization Stream Protocol. It builds no object.
type javaStream struct {
	cursor
	handles []javaValue // what a back reference can name, in order
	depth   int

	filters    []snapshot
	firstClass string // of any object, to say what a stream holds instead
}

// A javaValue is as much of a value as a filter's reader needs.
type javaValue struct {
	tag   uint64
	class *javaClass // of an object, array or enum constant, or the descriptor itself
	data  []byte     // a string, an enum constant's name, or a primitive array
	field string     // the charset or element of one of Guava's funnels
}

type javaClass struct {
	name           string
	version, flags uint64
	types          []byte // one type code for each field
	signature      string // each field's type code, name and a semicolon
	super          *javaClass
	ancestors      int
}

const (
	tagNull = 0x70 + iota
	tagReference
	tagClassDesc
	tagObject
	tagString
	tagArray
	tagClass
	tagBlock
	tagEndBlock
	tagReset
	tagLongBlock
	tagException
	tagLongString
	tagProxyDesc
	tagEnum
)

const (
	flagWriteMethod    = 1
	flagSerializable   = 2
	flagExternalizable = 4
	flagBlockData      = 8

	firstHandle = 0x7E0000

	// These bound the stack, memory and time that a stream can cost.
	maxJavaDepth   = 200
	maxJavaHandles = 100000
)

func (s *javaStream) remember(v javaValue) (handle int) {
	if len(s.handles) == maxJavaHandles {
		s.fail(errorf(ErrTooLarge, "the Java stream has over %d objects between resets; save the filter with writeTo instead", maxJavaHandles))
	}
	s.handles = append(s.handles, v)
	return len(s.handles) - 1
}

func (s *javaStream) checkDepth(depth int) {
	if depth > maxJavaDepth {
		s.fail(errorf(ErrTooLarge, "the Java stream nests over %d objects or classes; save the filter with writeTo instead", maxJavaDepth))
	}
}

// contents reads the values that were written to the stream itself.
func (s *javaStream) contents() {
	for s.err == nil && s.remaining() > 0 {
		if s.peek() == tagReset {
			s.take(1)
			s.handles = s.handles[:0]
		} else {
			s.content()
		}
	}
}

func (s *javaStream) content() {
	if s.atBlock() {
		s.blocks()
	} else {
		s.value()
	}
}

// peek returns the next type code, or 0 if there is none.
func (s *javaStream) peek() byte {
	if s.err != nil || s.remaining() == 0 {
		return 0
	}
	return s.data[s.offset]
}

// value reads one value. After an error it returns the zero javaValue.
func (s *javaStream) value() javaValue {
	s.depth++
	s.checkDepth(s.depth)
	v := s.tagged(s.number(1))
	s.depth--
	if s.err != nil {
		return javaValue{}
	}
	return v
}

func (s *javaStream) tagged(tag uint64) javaValue {
	v := javaValue{tag: tag}
	switch tag {
	case tagNull:
	case tagReference:
		if handle := s.number(4) - firstHandle; handle < uint64(len(s.handles)) {
			return s.handles[handle]
		}
		s.invalid("the Java reference before offset %d names nothing", s.offset)
	case tagString:
		v.data = s.text()
		s.remember(v)
	case tagLongString:
		v = javaValue{tag: tagString, data: s.take(s.number(8))}
		s.remember(v)
	case tagClassDesc, tagProxyDesc:
		// The handle gets its class last, so no class can be its own ancestor.
		handle := s.remember(javaValue{})
		v.class = s.descriptor(tag)
		s.handles[handle] = v
	case tagClass, tagObject, tagArray, tagEnum:
		v.class = s.class()
		handle := s.remember(v)
		switch tag {
		case tagObject:
			v.field = s.object(v.class)
		case tagArray:
			v.data = s.elements(v.class)
		case tagEnum:
			v.data = s.string()
		}
		s.handles[handle] = v
	case tagException:
		s.invalid("the Java stream is incomplete: its writer failed with an exception before offset %d", s.offset)
	default:
		s.invalid("unexpected Java type code %#02x before offset %d", tag, s.offset)
	}
	return v
}

func (s *javaStream) text() []byte { return s.take(s.number(2)) }

func (s *javaStream) string() []byte {
	v := s.value()
	if v.tag != tagString {
		s.invalid("expected a Java string before offset %d", s.offset)
	}
	return v.data
}

// class reads a class descriptor or a reference to one. It never returns nil.
func (s *javaStream) class() *javaClass { return s.asClass(s.value()) }

func (s *javaStream) asClass(v javaValue) *javaClass {
	if v.tag != tagClassDesc && v.tag != tagProxyDesc {
		s.invalid("expected a Java class before offset %d", s.offset)
		return new(javaClass)
	}
	return v.class
}

func (s *javaStream) descriptor(tag uint64) *javaClass {
	c := &javaClass{flags: flagSerializable}
	if tag == tagProxyDesc {
		for interfaces := s.number(4); interfaces > 0 && s.err == nil; interfaces-- {
			s.text()
		}
	} else {
		c.name, c.version, c.flags = string(s.text()), s.number(8), s.number(1)
		var signature strings.Builder
		for fields := s.number(2); fields > 0 && s.err == nil; fields-- {
			code := byte(s.number(1))
			c.types = append(c.types, code)
			signature.WriteByte(code)
			signature.Write(s.text())
			signature.WriteByte(';')
			if s.primitiveSize(code) == 0 {
				s.string() // the field's class name
			}
		}
		c.signature = signature.String()
	}
	s.annotations()
	if v := s.value(); v.tag != tagNull {
		c.super = s.asClass(v)
		c.ancestors = c.super.ancestors + 1
		s.checkDepth(c.ancestors)
	}
	return c
}

// primitiveSize returns the bytes in a field of a type, or 0 for a reference.
func (s *javaStream) primitiveSize(code byte) uint64 {
	switch code {
	case 'B', 'Z':
		return 1
	case 'C', 'S':
		return 2
	case 'I', 'F':
		return 4
	case 'J', 'D':
		return 8
	case 'L', '[':
	default:
		s.invalid("unknown Java field type %#02x before offset %d", code, s.offset)
	}
	return 0
}

// object reads an object's state, and returns its javaValue's field.
func (s *javaStream) object(c *javaClass) (field string) {
	if s.firstClass == "" {
		s.firstClass = c.name
	}
	switch {
	case strings.HasSuffix(c.name, serialFormClass):
		s.filter(c)
	case c.flags == flagSerializable && c.super == nil && (c.signature == "LcharsetCanonicalName;" || c.signature == "LelementFunnel;"):
		if v := s.value(); v.class != nil {
			return funnelName(v)
		} else if len(v.data) < maxFunnelName {
			return string(v.data)
		}
	default:
		s.fields(c)
	}
	return ""
}

// fields skips an object's state, its superclasses' first.
func (s *javaStream) fields(c *javaClass) {
	if c.flags&flagExternalizable != 0 {
		if c.flags&flagBlockData == 0 {
			s.invalid("an object is Externalizable in Java 1.1's protocol, which marks no end")
		}
		s.annotations()
		return
	}
	if c.super != nil {
		s.fields(c.super)
	}
	// A class with its own writeObject may leave out its fields. Those that are
	// objects come last, and can be read as part of whatever it wrote.
	byHand := c.flags&flagWriteMethod != 0
	for i := 0; i < len(c.types) && s.err == nil; i++ {
		if size := s.primitiveSize(c.types[i]); size > 0 {
			s.take(size)
		} else if byHand {
			break
		} else {
			s.value()
		}
	}
	if byHand {
		s.annotations()
	}
}

// elements skips an array, and returns its bytes if they are primitives.
func (s *javaStream) elements(c *javaClass) []byte {
	if len(c.name) < 2 || c.name[0] != '[' {
		s.invalid("expected a Java array class before offset %d", s.offset)
		return nil
	}
	length := s.number(4)
	if size := s.primitiveSize(c.name[1]); size > 0 {
		return s.take(length * size)
	}
	for ; length > 0 && s.err == nil; length-- {
		s.value()
	}
	return nil
}

// annotations skips what a class wrote by hand, up to its end mark.
func (s *javaStream) annotations() {
	for s.err == nil && s.peek() != tagEndBlock {
		s.content()
	}
	s.take(1)
}
