package bloomfilter

import (
	"encoding/binary"
	"encoding/hex"
)

// A Digest is a key that is already encoded and hashed. Any Bloom filter or batch
// takes it in place of the key, so one hash can serve many filters. Digests are
// comparable, and the zero value is the empty key's.
//
// A filter's [BloomFilter.JavaFunnel] cannot encode a digest again. For such a
// filter, make the digest with the same funnel: see [Funnel.Digest].
type Digest struct{ h1, h2 uint64 }

const digestSize = 16

// MarshalBinary returns the 16 bytes that Guava's HashCode.asBytes gives for the
// key's murmur3_128 hash.
func (d Digest) MarshalBinary() ([]byte, error) {
	data := make([]byte, 0, digestSize)
	data = binary.LittleEndian.AppendUint64(data, d.h1)
	return binary.LittleEndian.AppendUint64(data, d.h2), nil
}

// UnmarshalBinary reads what MarshalBinary returns.
func (d *Digest) UnmarshalBinary(data []byte) error {
	if len(data) != digestSize {
		return errorf(ErrInvalidArgument, "a Digest has %d bytes, and this has %d", digestSize, len(data))
	}
	d.h1 = binary.LittleEndian.Uint64(data)
	d.h2 = binary.LittleEndian.Uint64(data[8:])
	return nil
}

// MarshalText returns the binary form in hexadecimal, as HashCode.toString does.
func (d Digest) MarshalText() ([]byte, error) {
	data, err := d.MarshalBinary()
	return hex.AppendEncode(nil, data), err
}

// UnmarshalText reads what MarshalText returns.
func (d *Digest) UnmarshalText(text []byte) error {
	data, err := hex.AppendDecode(nil, text)
	if err != nil {
		return errorf(ErrInvalidArgument, "a Digest is %d hexadecimal digits, and this is not", 2*digestSize)
	}
	return d.UnmarshalBinary(data)
}

// DigestOf hashes a key, which is a Digest or as for [GetBytesChecked].
func DigestOf(key any) (Digest, error) { return plainKeys.digest(key) }
