package bloomfilter

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"testing"
)

func TestADigestIsSavedAsGuavasHashCode(t *testing.T) {
	for _, row := range table(t, "hash_codes.tsv") {
		d, err := DigestOf(row["key"])
		must(t, err)
		wantBytes(t, marshal(t, d), unhex(t, row["hash_code"]))
		text, err := json.Marshal(d)
		must(t, err)
		wantBytes(t, text, []byte(`"`+row["hash_code"]+`"`))

		var viaJSON, viaGob Digest
		var stream bytes.Buffer
		must(t, json.Unmarshal(text, &viaJSON))
		must(t, gob.NewEncoder(&stream).Encode(d))
		must(t, gob.NewDecoder(&stream).Decode(&viaGob))
		if viaJSON != d || viaGob != d {
			t.Errorf("%v came back as %v and %v", d, viaJSON, viaGob)
		}
	}
	var d Digest
	wantError(t, d.UnmarshalText([]byte("00ff")), ErrInvalidArgument, "16 bytes")
	wantError(t, d.UnmarshalText([]byte("key")), ErrInvalidArgument, "hexadecimal")
	if json.Unmarshal([]byte("{}"), &d) == nil {
		t.Error("{} passes for a digest")
	}
}
