package bloomfilter

import (
	"encoding/binary"
	"unsafe"
)

// GetBytes is [GetBytesChecked] without the error: an unsupported key gives an
// empty slice.
func GetBytes(key interface{}) []byte {
	data, err := GetBytesChecked(key)
	if err != nil {
		return []byte{}
	}
	return data
}

// GetBytesChecked returns the bytes that a filter hashes for key:
//
//	string           its bytes, unvalidated    Funnels.stringFunnel(UTF_8)
//	[]byte           the same slice            Funnels.byteArrayFunnel()
//	int32, uint32    4 bytes, little-endian    Funnels.integerFunnel()
//	int64, uint64    8 bytes, little-endian    Funnels.longFunnel()
//	int              as int32 if it fits, else as int64
//
// Any other type, named types included, gives [ErrUnsupportedKey].
func GetBytesChecked(key interface{}) ([]byte, error) {
	switch k := key.(type) {
	case string:
		return []byte(k), nil
	case []byte:
		return k, nil
	}
	word, size := integerKey(key)
	if size == 0 {
		return nil, ErrUnsupportedKey
	}
	data := make([]byte, 8)
	binary.LittleEndian.PutUint64(data, word)
	return data[:size], nil
}

// hashKey hashes what GetBytesChecked returns, without building it. It reports
// false for an unsupported key. The key must not escape from here or from any
// caller: that is what keeps an interface{} argument off the heap.
func hashKey(key interface{}) (digest, bool) {
	if data, ok := byteKey(key); ok {
		return murmur3(data), true
	}
	word, size := integerKey(key)
	return murmur3Word(word, size), size != 0
}

// byteKey views a string or []byte key as bytes, which must not be modified.
func byteKey(key interface{}) ([]byte, bool) {
	if data, ok := key.([]byte); ok {
		return data, true
	}
	text, ok := key.(string)
	return stringBytes(text), ok
}

// integerKey returns an integer key's bits and its size in bytes, which is 0
// for any other key.
func integerKey(key interface{}) (word uint64, size int) {
	switch k := key.(type) {
	case int64:
		return uint64(k), 8
	case uint64:
		return k, 8
	case int32:
		return uint64(uint32(k)), 4
	case uint32:
		return uint64(k), 4
	case int:
		if k == int(int32(k)) {
			return uint64(uint32(k)), 4
		}
		return uint64(k), 8
	}
	return 0, 0
}

// stringBytes views s as bytes, which must not be modified.
func stringBytes(s string) []byte {
	return *(*[]byte)(unsafe.Pointer(&struct {
		string
		capacity int
	}{s, len(s)}))
}
