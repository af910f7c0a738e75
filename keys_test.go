package bloomfilter

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"uuid"
)

func TestEveryKeyTypeHashesAsItsGuavaFunnel(t *testing.T) {
	for line, row := range table(t, "hashes.tsv") {
		want := referenceDigest(t, row)
		for _, k := range goKeys(t, row) {
			if got, err := DigestOf(k); err != nil || got != want || murmur3(GetBytes(k)) != want {
				t.Errorf("row %d as %T: got %x, want %x", line, k, got, want)
			}
		}
	}
}

func TestEmptyKeysAreOneKey(t *testing.T) {
	f := newFilter(t, 100, 0.01)
	if !f.Put("") || f.Put([]byte{}) || f.Put([]byte(nil)) || !f.MightContain([]byte(nil)) {
		t.Error("the empty string, an empty slice and a nil slice differ")
	}
}

func TestGetBytesSharesSlicesAndCopiesStrings(t *testing.T) {
	data := []byte("abc")
	if &GetBytes(data)[0] != &data[0] {
		t.Error("a slice was copied")
	}
	text := string(data)
	GetBytes(text)[0] = 'x'
	if text != "abc" {
		t.Error("a string was modified")
	}
}

type (
	namedString string
	namedBytes  []byte
	namedInt    int
	namedInt32  int32
	namedUint32 uint32
	namedInt64  int64
	namedUint64 uint64
	unprintable struct{}
)

func (unprintable) String() string { panic("a key was formatted") }

// disguises returns other keys that must hash as a plain one does.
func disguises(t testing.TB, plain any) []any {
	d, err := DigestOf(plain)
	must(t, err)
	keys, value := []any{d}, reflect.ValueOf(plain)
	for _, named := range []any{namedString(""), namedBytes{}, namedInt(0), namedInt32(0), namedUint32(0), namedInt64(0), namedUint64(0)} {
		if to := reflect.TypeOf(named); to.Kind() == value.Kind() {
			keys = append(keys, value.Convert(to).Interface())
		}
	}
	if data, ok := plain.([]byte); ok {
		array := reflect.New(reflect.ArrayOf(len(data), byteType)).Elem()
		reflect.Copy(array, value)
		if keys = append(keys, array.Interface()); len(data) == 16 {
			keys = append(keys, uuid.UUID(array.Interface().([16]byte)))
		}
	}
	return keys
}

func TestNamedKeysArraysAndDigestsHashAsGuavaDoesAloneAndInBatches(t *testing.T) {
	for line, row := range table(t, "hashes.tsv") {
		want := referenceDigest(t, row)
		for _, plain := range goKeys(t, row) {
			for _, k := range disguises(t, plain) {
				slice := reflect.MakeSlice(reflect.SliceOf(reflect.TypeOf(k)), 3, 3)
				slice.Index(2).Set(reflect.ValueOf(k))
				b, err := plainKeys.batch(slice.Interface())
				must(t, err)
				if got, err := DigestOf(k); err != nil || got != want || b.hash(make([]Digest, 5), 1)[1] != want {
					t.Errorf("row %d as %T: got %x, want %x; error %v", line, k, got, want, err)
				}
				if _, isDigest := k.(Digest); !isDigest {
					wantBytes(t, GetBytes(k), GetBytes(plain))
				}
			}
		}
	}
	_, err := GetBytesChecked(Digest{})
	wantError(t, err, ErrUnsupportedKey, "already hashed")
}

var unsupportedKeys = []any{
	unprintable{}, 1.5, true, int8(1), int16(1), uint(1), []int{1}, new(string), [2]int8{}, new(uuid.UUID), new(Digest), []namedInt(nil), (*int)(nil),
}

// wantKeyContract checks what every Bloom filter does with keys of every sort.
func wantKeyContract(t *testing.T, f Filter) {
	t.Helper()
	before := f.Stats()
	for _, k := range append(unsupportedKeys, nil) {
		_, putErr := f.PutChecked(k)
		_, lookupErr := f.MightContainChecked(k)
		_, bytesErr := GetBytesChecked(k)
		_, digestErr := DigestOf(k)
		for _, err := range []error{putErr, lookupErr, bytesErr, digestErr} {
			wantError(t, err, ErrUnsupportedKey, strings.Trim(fmt.Sprintf("%T", k), "<>"))
		}
		if k != nil {
			wantPanic(t, ErrUnsupportedKey, func() { f.Put(k) })
			wantPanic(t, ErrUnsupportedKey, func() { f.MightContain(k) })
			wantPanic(t, ErrUnsupportedKey, func() { GetBytes(k) })
		}
	}
	if f.Put(nil) || f.MightContain(nil) || len(GetBytes(nil)) != 0 || f.Stats() != before {
		t.Errorf("%T took nil for a key, or changed", f)
	}
	for _, plain := range []any{"new", []byte("sixteen bytes..."), int64(-77)} {
		for i, k := range disguises(t, plain) {
			if f.Put(k) != (i == 0) || !f.MightContain(k) || !f.MightContain(plain) {
				t.Errorf("%T: %T is not the same key as %T", f, k, plain)
			}
		}
	}
}

func TestUnsupportedKeysAreLoudAndChangeNothing(t *testing.T) {
	wantKeyContract(t, newFilter(t, 100, 1e-6))
}
