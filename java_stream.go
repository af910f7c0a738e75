package bloomfilter

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// A javaStream walks a stream by the grammar of the Java Object Serialization
// Stream Protocol, and builds no object. A filter can lie anywhere in a graph of
// objects, and only such a walk shows where each of them ends.
type javaStream struct {
	cursor
	handles []javaValue // what a back reference can name, in order
	depth   int
	choices []fieldChoice

	filters    []snapshot // the BloomFilter objects
	runs       []javaRun
	firstClass string // of any object, to say what a stream holds instead of a filter
}

// A fieldChoice is what a walk assumes about a class that has primitive fields
// and its own writeObject. The protocol asks that method to write the fields
// first, but Java lets it skip them, and the stream does not say whether it did.
type fieldChoice struct {
	class       string
	skipsFields bool
}

// maxJavaWalks bounds the combinations of field choices that are tried.
const maxJavaWalks = 32

// walkJavaStream reads a whole stream. It assumes that a class skips its fields
// only if the stream makes no sense otherwise.
func walkJavaStream(data []byte) (*javaStream, error) {
	var choices []fieldChoice
	var furthest cursor
	for range maxJavaWalks {
		s := &javaStream{data: data, choices: choices}
		s.mark()
		s.contents()
		if s.err == nil || errors.Is(s.err, ErrTooLarge) {
			return s, s.err
		}
		if errors.Is(s.err, io.ErrUnexpectedEOF) {
			s.offset = len(data)
		}
		if s.offset >= furthest.offset {
			furthest = s.cursor
		}
		choices = nextChoices(s.choices)
		if choices == nil {
			break
		}
	}
	return nil, furthest.err
}

// nextChoices backtracks to the last class that was assumed to write its fields,
// and assumes the opposite. It returns nil if there is no such class.
func nextChoices(choices []fieldChoice) []fieldChoice {
	for i := len(choices) - 1; i >= 0; i-- {
		if !choices[i].skipsFields {
			choices[i].skipsFields = true
			return choices[:i+1]
		}
	}
	return nil
}

func (s *javaStream) mark() {
	start := s.take(uint64(len(javaMark)))
	if string(start) == javaMark {
		return
	}
	what := identify(s.data)
	if what != "" && s.data[0] != javaMark[0] {
		s.invalid("these bytes are %s", what)
	}
	s.invalid("Java serialization starts AC ED 00 05, and this does not; FromBytes reads what writeTo wrote")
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
		s.run()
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
		return s.reference()
	case tagString:
		v.data = s.text()
		s.remember(v)
	case tagLongString:
		v.tag = tagString
		v.data = s.take(s.number(8))
		s.remember(v)
	case tagClassDesc, tagProxyDesc:
		// The handle gets its class last, so no class can be its own ancestor.
		handle := s.remember(javaValue{})
		v.class = s.descriptor(tag)
		s.handles[handle] = v
	case tagClass, tagObject, tagArray, tagEnum:
		return s.instance(tag)
	case tagException:
		s.invalid("the Java stream is incomplete: its writer failed with an exception before offset %d", s.offset)
	default:
		s.invalid("unexpected Java type code %#02x before offset %d", tag, s.offset)
	}
	return v
}

func (s *javaStream) reference() javaValue {
	handle := s.number(4) - firstHandle
	if handle >= uint64(len(s.handles)) {
		s.invalid("the Java reference before offset %d names nothing", s.offset)
		return javaValue{}
	}
	return s.handles[handle]
}

// instance reads a value that starts with its class.
func (s *javaStream) instance(tag uint64) javaValue {
	v := javaValue{tag: tag, class: s.class()}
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
		s.interfaceNames()
	} else {
		c.name = string(s.text())
		c.version = s.number(8)
		c.flags = s.number(1)
		c.types, c.signature = s.fieldDescriptors()
	}
	s.annotations()
	super := s.value()
	if super.tag != tagNull {
		c.super = s.asClass(super)
		c.ancestors = c.super.ancestors + 1
		s.checkDepth(c.ancestors)
	}
	return c
}

func (s *javaStream) interfaceNames() {
	count := s.number(4)
	for i := uint64(0); i < count && s.err == nil; i++ {
		s.text()
	}
}

func (s *javaStream) fieldDescriptors() (types []byte, signature string) {
	var text strings.Builder
	count := s.number(2)
	for i := uint64(0); i < count && s.err == nil; i++ {
		code := byte(s.number(1))
		name := s.text()
		if s.primitiveSize(code) == 0 {
			s.string() // the field's class name
		}
		types = append(types, code)
		fmt.Fprintf(&text, "%c%s;", code, name)
	}
	return types, text.String()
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

// object reads an object's state, and returns the field of its javaValue.
func (s *javaStream) object(c *javaClass) (field string) {
	if s.firstClass == "" {
		s.firstClass = c.name
	}
	isSimple := c.flags == flagSerializable && c.super == nil
	switch {
	case strings.HasSuffix(c.name, serialFormClass):
		s.filter(c)
	case isSimple && (c.signature == "LcharsetCanonicalName;" || c.signature == "LelementFunnel;"):
		return s.funnelField()
	default:
		s.fields(c)
	}
	return ""
}

// funnelField reads the charset of a stringFunnel, or the element of a sequentialFunnel.
func (s *javaStream) funnelField() string {
	v := s.value()
	if v.class != nil {
		return funnelName(v)
	}
	if len(v.data) >= maxFunnelName {
		return ""
	}
	return string(v.data)
}

// fields skips an object's state, starting with that of its superclasses.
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
	if c.flags&flagWriteMethod != 0 {
		s.writtenByHand(c)
		return
	}
	for i := 0; i < len(c.types) && s.err == nil; i++ {
		if size := s.primitiveSize(c.types[i]); size > 0 {
			s.take(size)
		} else {
			s.value()
		}
	}
}

// writtenByHand skips what a class's own writeObject wrote. Primitive fields come
// first, if they are there at all. Object fields read like any other value.
func (s *javaStream) writtenByHand(c *javaClass) {
	var size uint64
	for _, code := range c.types {
		if s.primitiveSize(code) == 0 {
			break
		}
		size += s.primitiveSize(code)
	}
	if size > 0 && !s.skipsFields(c) {
		s.take(size)
	}
	s.annotations()
}

// skipsFields returns this walk's choice for a class, if the next byte leaves one.
func (s *javaStream) skipsFields(c *javaClass) bool {
	if s.peek() < tagNull || s.peek() > tagEnum {
		return false
	}
	for _, choice := range s.choices {
		if choice.class == c.name {
			return choice.skipsFields
		}
	}
	if len(s.choices) < maxJavaDepth {
		s.choices = append(s.choices, fieldChoice{class: c.name})
	}
	return false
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
