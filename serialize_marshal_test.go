package bloomfilter

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"encoding/json"
	"math"
	"strconv"
	"testing"
)

func TestFiltersWorkAsGobAndJSONFields(t *testing.T) {
	type record struct {
		Pointer *BloomFilter
		Value   BloomFilter
	}
	in := &record{Pointer: open(t, "mitz64.bin")}
	must(t, in.Value.UnmarshalBinary(fixture(t, "mitz32.bin")))

	var viaGob, viaJSON record
	var stream bytes.Buffer
	must(t, gob.NewEncoder(&stream).Encode(in))
	must(t, gob.NewDecoder(&stream).Decode(&viaGob))
	text, err := json.Marshal(in)
	must(t, err)
	must(t, json.Unmarshal(text, &viaJSON))
	for _, out := range []*record{&viaGob, &viaJSON} {
		wantBytes(t, out.Pointer.ToBytes(), fixture(t, "mitz64.bin"))
		wantBytes(t, out.Value.ToBytes(), fixture(t, "mitz32.bin"))
	}
}

func TestAppendKeepsWhatCameBefore(t *testing.T) {
	f, data := open(t, "mitz64.bin"), fixture(t, "mitz64.bin")
	for _, room := range []int{0, 1000} {
		got, err := f.AppendBinary(append(make([]byte, 0, room), "before"...))
		must(t, err)
		got, err = f.AppendText(got)
		must(t, err)
		wantBytes(t, got, []byte("before"+string(data)+base64.StdEncoding.EncodeToString(data)))
	}
}

func TestUnmarshalReplacesAllOrNothing(t *testing.T) {
	f := newFilter(t, 10, 0.1)
	f.MightContain("so that lookups must move to the new bits")
	must(t, f.UnmarshalBinary(fixture(t, "mitz32.bin")))
	wantError(t, f.UnmarshalBinary(fixture(t, "mitz64.bin")[:100]), ErrInvalidSnapshot)
	wantError(t, f.UnmarshalText([]byte("not base64")), ErrInvalidSnapshot, "base64")
	wantKeys(t, f, 0, 600)
	wantBytes(t, f.ToBytes(), fixture(t, "mitz32.bin"))
}

func TestUnmarshalHasNoSizeLimit(t *testing.T) {
	data := make([]byte, headerSize+DefaultMaxSerializedSize)
	copy(data, unhex(t, "010700800000"))
	var f BloomFilter
	if must(t, f.UnmarshalBinary(data)); f.BitSize() != 8*DefaultMaxSerializedSize {
		t.Errorf("got %d bits", f.BitSize())
	}
}

func TestLegacyAndZeroFiltersDoNotMarshal(t *testing.T) {
	_, err := open(t, "legacy.bin").MarshalBinary()
	wantError(t, err, ErrLegacy, "UpgradeLegacy")
	_, err = open(t, "legacy.bin").MarshalText()
	wantError(t, err, ErrLegacy, "UpgradeLegacy")
	_, err = new(BloomFilter).MarshalBinary()
	wantError(t, err, ErrUninitialized)
}

func TestTextThatNoSliceCouldHoldIsAnError(t *testing.T) {
	if !*long || strconv.IntSize == 64 {
		t.Skip("needs a 32-bit platform and 1,600 MiB; run with -long")
	}
	f, err := NewBloomFilterWithSize(&Murur128Mitz64{}, 8*1600<<20, 1, math.MaxInt)
	must(t, err)
	_, err = f.MarshalText()
	wantError(t, err, ErrTooLarge, "32-bit")
}
