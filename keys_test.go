package bloomfilter

import "testing"

func TestEveryKeyTypeHashesAsItsGuavaFunnel(t *testing.T) {
	for line, row := range table(t, "hashes.tsv") {
		want := referenceDigest(t, row)
		for _, k := range goKeys(t, row) {
			if got, ok := hashKey(k); !ok || got != want || murmur3(GetBytes(k)) != want {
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
	unprintable struct{}
)

func (unprintable) String() string { panic("a key was formatted") }

var unsupportedKeys = []interface{}{nil, namedString("a"), unprintable{}, 1.5, true, int8(1), int16(1), uint(1), []int{1}, new(string)}

func TestUnsupportedKeysAreRefusedAndChangeNothing(t *testing.T) {
	f := open(t, "mitz64.bin")
	for _, k := range unsupportedKeys {
		_, putErr := f.PutChecked(k)
		_, lookupErr := f.MightContainChecked(k)
		_, bytesErr := GetBytesChecked(k)
		for _, err := range []error{putErr, lookupErr, bytesErr} {
			wantError(t, err, ErrUnsupportedKey)
		}
		if f.Put(k) || f.MightContain(k) || len(GetBytes(k)) != 0 {
			t.Errorf("%T was accepted", k)
		}
	}
	wantBytes(t, f.ToBytes(), fixture(t, "mitz64.bin"))
}
