package bloomfilter

import "testing"

func referenceDigest(t *testing.T, row map[string]string) Digest {
	return Digest{uint64(integer(t, row["h1"])), uint64(integer(t, row["h2"]))}
}

func TestHashMatchesGuavaAtEveryOffset(t *testing.T) {
	rows := table(t, "hashes.tsv")
	if len(rows) < 128 {
		t.Fatalf("only %d reference hashes", len(rows))
	}
	for line, row := range rows {
		data := GetBytes(goKeys(t, row)[0])
		for offset := range 16 {
			buffer := make([]byte, offset+len(data)+16)
			for i := range buffer {
				buffer[i] = 0xA5 // so that reading outside the key changes the hash
			}
			copy(buffer[offset:], data)
			before := string(buffer)
			if got, want := murmur3(buffer[offset:offset+len(data)]), referenceDigest(t, row); got != want {
				t.Errorf("row %d at offset %d: got %x, want %x", line, offset, got, want)
			}
			wantBytes(t, buffer, []byte(before))
		}
	}
}
