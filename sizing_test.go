package bloomfilter

import "testing"

func TestSizingMatchesGuava(t *testing.T) {
	for _, row := range table(t, "sizing.tsv") {
		n, rate := integer(t, row["insertions"]), float(t, row["rate"])
		wantBits, wantHashes := integer(t, row["bits"]), int(integer(t, row["hashes"]))
		if bits, hashes := optimalSize(n, rate); bits != wantBits || hashes != wantHashes {
			t.Errorf("%d keys at %v: got %d bits and %d hashes, want %d and %d", n, rate, bits, hashes, wantBits, wantHashes)
		}
		if wantBits > 1<<22 {
			continue
		}
		f, err := NewBloomFilter(int(n), rate)
		if wantBits == 0 || wantHashes > 255 {
			wantError(t, err, ErrInvalidArgument)
		} else if err != nil || f.BitSize() != (wantBits+63)/64*64 || f.HashCount() != wantHashes {
			t.Errorf("%d keys at %v: wrong filter, or error %v", n, rate, err)
		}
	}
}
