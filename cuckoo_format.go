package bloomfilter

import (
	"encoding/binary"
	"io"
)

// ToBytes returns the data of a yellowstone-grpc CuckooFilter message. That
// leaves out the seed, which MarshalBinary keeps.
func (f *CuckooFilter) ToBytes() []byte {
	c := f.state()
	if c == nil {
		panic(ErrUninitialized)
	}
	data := make([]byte, 8*len(c.buckets.words))
	f.encode(c, data)
	return data
}

// encode holds the lock throughout, since an insert can move a fingerprint
// from a bucket that is yet to be read into one that has been.
func (f *CuckooFilter) encode(c *cuckoo, dst []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, bucket := range c.buckets.words {
		binary.LittleEndian.PutUint64(dst[8*i:], bucket)
	}
}

// MarshalBinary returns the filter's versioned, checksummed saved form.
func (f *CuckooFilter) MarshalBinary() ([]byte, error) {
	c := f.state()
	if c == nil {
		return nil, ErrUninitialized
	}
	size := 8 * len(c.buckets.words)
	e := appendTo(nil).openEnvelope(cuckooFormat, 16+int64(size))
	e.numbers(int64(SipHash), int64(c.seed))
	f.encode(c, e.room(size))
	e.seal()
	return e.appended(nil)
}

// WriteTo writes what MarshalBinary returns, for [WriteFile].
func (f *CuckooFilter) WriteTo(w io.Writer) (int64, error) {
	data, err := f.MarshalBinary()
	e := encoder{w: w, buffer: data, err: err}
	return e.end()
}

// UnmarshalBinary replaces the filter, its seed included, with a saved one of
// any size. After an error the filter is as it was.
func (f *CuckooFilter) UnmarshalBinary(data []byte) error {
	c, _ := readEnvelope(data, cuckooFormat)
	algorithm, seed := c.number(8), c.number(8)
	if algorithm != uint64(SipHash) || c.remaining() == 0 {
		c.invalid("the filter has no buckets, or an unknown hash algorithm")
	}
	if c.err != nil {
		return c.err
	}
	restored, err := decodeCuckoo(c.take(uint64(c.remaining())), seed, SipHash, unlimited)
	if err == nil {
		f.replace(restored)
	}
	return err
}

// MarshalText returns the saved form in standard, padded base64.
func (f *CuckooFilter) MarshalText() ([]byte, error) { return appendText(nil, f) }

// UnmarshalText is [CuckooFilter.UnmarshalBinary] for base64.
func (f *CuckooFilter) UnmarshalText(text []byte) error { return unmarshalText(text, f) }
