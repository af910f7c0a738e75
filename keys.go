package bloomfilter

import (
	"encoding/binary"
	"reflect"
	"unsafe"
)

// GetBytes is [GetBytesChecked], but gives an empty slice for nil and panics
// with the error for any other unsupported key.
func GetBytes(key any) []byte {
	data, err := GetBytesChecked(key)
	if err != nil {
		panics.report(err)
		return []byte{}
	}
	return data
}

// GetBytesChecked returns the bytes that a filter hashes for key:
//
//	string           its bytes, unvalidated    Funnels.stringFunnel(UTF_8)
//	[]byte           the same slice            Funnels.byteArrayFunnel()
//	[N]byte          a copy of its bytes       Funnels.byteArrayFunnel()
//	int32, uint32    4 bytes, little-endian    Funnels.integerFunnel()
//	int64, uint64    8 bytes, little-endian    Funnels.longFunnel()
//	int              as int32 if it fits, else as int64
//
// A named type counts as the type that it is made from. Anything else gives
// [ErrUnsupportedKey], and so does a [Digest], whose bytes are gone.
func GetBytesChecked(key any) ([]byte, error) {
	switch k := viewKey(key); k.kind {
	case noKey:
		return nil, unsupportedType(reflect.TypeOf(key), nil)
	case digestKey:
		return nil, errorf(ErrUnsupportedKey, "a Digest is already hashed, and has no bytes to give")
	case sliceKey:
		return k.bytes(), nil
	case stringKey, arrayKey:
		return append([]byte{}, k.bytes()...), nil
	default:
		value, size := k.integer()
		data := binary.LittleEndian.AppendUint64(nil, uint64(value))
		return data[:size], nil
	}
}

// errNilKey is the one unsupported key that is no mistake in the program.
var errNilKey = errorf(ErrUnsupportedKey, "nil is no key")

// unsupportedType names a key's type, and never its value.
func unsupportedType(t reflect.Type, funnel *javaFunnel) error {
	if t == nil {
		return errNilKey
	}
	if kindOf(t) != noKey {
		return errorf(ErrUnsupportedKey, "this %s cannot be encoded for the filter's Java funnel, %q; pass the []byte that Java would hash", t, funnel)
	}
	return errorf(ErrUnsupportedKey, "%s; use a string, []byte, byte array, int, int32, uint32, int64, uint64 or Digest, or write a Funnel", t)
}

// A keyHasher turns keys into digests, as one filter encodes them. Every key of
// every Bloom filter passes through its digest or batch method. It is nil for a
// zero-value filter.
type keyHasher struct {
	funnel *javaFunnel
}

// plainKeys is for the filters that cannot have a Java funnel.
var plainKeys = new(keyHasher)

// digest must not let the key escape, and nor must any caller. That keeps an
// interface{} argument off the heap.
func (h *keyHasher) digest(key any) (Digest, error) {
	if h == nil {
		return Digest{}, ErrUninitialized
	}
	if data, ok := key.([]byte); ok {
		return murmur3(data), nil
	}
	if d, ok := key.(Digest); ok {
		return d, nil
	}
	if h.funnel == nil {
		// The usual keys skip viewKey, which would add a sixth to a lookup.
		switch k := key.(type) {
		case string:
			return murmur3(stringBytes(k)), nil
		case int64:
			return murmur3Integer(k, 8), nil
		case uint64:
			return murmur3Integer(int64(k), 8), nil
		case int32:
			return murmur3Integer(int64(k), 4), nil
		case uint32:
			return murmur3Integer(int64(k), 4), nil
		case int:
			return murmur3Integer(int64(k), intSize(k)), nil
		}
	}
	k := viewKey(key)
	if k.kind == arrayKey && h.funnel == nil {
		return murmur3(k.bytes()), nil
	}
	if !h.funnel.suits(k) {
		return Digest{}, unsupportedType(reflect.TypeOf(key), h.funnel)
	}
	return h.funnel.hash(k), nil
}

// A keyView is a key where it lies, in an interface or in a slice. Reading it
// through reflect.Value would take longer than hashing it.
type keyView struct {
	kind keyKind
	size uintptr // of an array, and the stride in a slice of keys
	at   unsafe.Pointer
}

type keyKind uint8

const (
	noKey keyKind = iota
	stringKey
	sliceKey
	arrayKey
	digestKey
	intKey // the integers come last
	int32Key
	uint32Key
	int64Key
	uint64Key
)

func (kind keyKind) isInteger() bool { return kind >= intKey }

var keyKinds = [32]keyKind{
	reflect.String: stringKey,
	reflect.Slice:  sliceKey,
	reflect.Array:  arrayKey,
	reflect.Struct: digestKey,
	reflect.Int:    intKey,
	reflect.Int32:  int32Key,
	reflect.Uint32: uint32Key,
	reflect.Int64:  int64Key,
	reflect.Uint64: uint64Key,
}

var (
	byteType   = reflect.TypeFor[byte]()
	digestType = reflect.TypeFor[Digest]()
)

// kindOf says what kind of key a type is, if any.
func kindOf(t reflect.Type) keyKind {
	kind := keyKinds[t.Kind()&31]
	if (kind == sliceKey || kind == arrayKey) && t.Elem() != byteType {
		return noKey
	}
	if kind == digestKey && t != digestType {
		return noKey
	}
	return kind
}

func viewKey(key any) keyView {
	if key == nil {
		return keyView{}
	}
	// Only here does the compiler know t's own type and inline its methods. So
	// kindOf, which cannot, is asked only about the kinds that need it.
	t := reflect.TypeOf(key)
	kind := keyKinds[t.Kind()&31]
	if kind == sliceKey || kind == digestKey || kind == arrayKey && t.Elem() != byteType {
		kind = kindOf(t)
	}
	return keyView{kind, t.Size(), addressInside(key)}
}

// addressInside returns the address of an interface's value, which must not be a pointer.
func addressInside(value any) unsafe.Pointer {
	return (*[2]unsafe.Pointer)(unsafe.Pointer(&value))[1]
}

// hash hashes a supported key by its Go type.
func (k keyView) hash() Digest {
	switch {
	case k.kind.isInteger():
		return murmur3Integer(k.integer())
	case k.kind == digestKey:
		return *(*Digest)(k.at)
	}
	return murmur3(k.bytes())
}

// bytes views a string, slice or array. The result must not be modified.
func (k keyView) bytes() []byte {
	switch k.kind {
	case sliceKey:
		return *(*[]byte)(k.at)
	case stringKey:
		return stringBytes(k.text())
	}
	return unsafe.Slice((*byte)(k.at), k.size)
}

func (k keyView) text() string { return *(*string)(k.at) }

// integer returns an integer key's value, and how many of its bytes are hashed.
func (k keyView) integer() (value int64, size int) {
	switch k.kind {
	case int32Key:
		return int64(*(*int32)(k.at)), 4
	case uint32Key:
		return int64(*(*uint32)(k.at)), 4
	case intKey:
		n := *(*int)(k.at)
		return int64(n), intSize(n)
	}
	return *(*int64)(k.at), 8
}

func intSize(n int) int {
	if n == int(int32(n)) {
		return 4
	}
	return 8
}

// fitsJavaInt reports whether an integer key has a Java int to stand for it. A
// uint32 always does: the int with the same bits.
func (k keyView) fitsJavaInt() bool {
	value, size := k.integer()
	if k.kind == uint64Key && value < 0 {
		return false
	}
	return size == 4 || value == int64(int32(value))
}

// viewSlice returns a view of the first key in a slice, and the slice's length.
func viewSlice(keys any, element reflect.Type) (first keyView, count int) {
	slice := reflect.ValueOf(keys)
	return keyView{kindOf(element), element.Size(), slice.UnsafePointer()}, slice.Len()
}

// next returns the key that lies n places further along a slice.
func (k keyView) next(n int) keyView {
	k.at = unsafe.Add(k.at, uintptr(n)*k.size)
	return k
}

// stringBytes views s as bytes, which must not be modified.
func stringBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
