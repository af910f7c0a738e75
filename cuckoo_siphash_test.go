package bloomfilter

import (
	"encoding/binary"
	"strings"
	"testing"
)

func TestSipHashMatchesThePublishedVectors(t *testing.T) {
	s, message := newSipState(0x0706050403020100, 0x0f0e0d0c0b0a0908), []byte{}
	for n, vector := range strings.Fields(sipVectors) {
		if got, want := s.sum(message, false), binary.LittleEndian.Uint64(unhex(t, vector)); got != want {
			t.Errorf("%d bytes: got %x, want %x", n, got, want)
		}
		if s.sum(message, true) != s.sum(new(Sink).PutLong(int64(n)).PutBytes(message).Bytes(), false) {
			t.Errorf("%d bytes: the prefixed form is not the hash of the length and the bytes", n)
		}
		message = append(message, byte(n))
	}
}
