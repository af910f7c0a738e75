package bloomfilter

import (
	"encoding"
	"encoding/base64"
)

// AppendBinary appends what [BloomFilter.ToBytes] returns to b, and then
// the name of any [BloomFilter.JavaFunnel] that changes how keys are encoded. A
// legacy filter gives [ErrLegacy], because UnmarshalBinary would read it as
// Guava's and lose keys.
func (f *BloomFilter) AppendBinary(b []byte) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.bits() == nil:
		return b, ErrUninitialized
	case f.bits().scheme == legacy32:
		return b, errorf(ErrLegacy, "it would lose keys when unmarshalled; call UpgradeLegacy first, or use ToBytes and FromLegacyBytes")
	}
	if err := unlimited.check(int64(len(b)) + f.SerializedSize()); err != nil {
		return b, err
	}
	b = f.bits().appendSnapshot(b)
	return append(b, f.bits().funnel.trailer()...), nil
}

// MarshalBinary is [BloomFilter.AppendBinary] to a new slice.
func (f *BloomFilter) MarshalBinary() ([]byte, error) { return f.AppendBinary(nil) }

// UnmarshalBinary replaces the filter with a snapshot of any size. Lookups
// meanwhile get the old filter's answer or the new one's. After an error the
// filter is as it was.
//
// If the filter's [BloomFilter.JavaFunnel] changes how keys are encoded, and the
// data records no funnel, the filter keeps its own. A legacy filter refuses a
// 32-bit snapshot with [ErrLegacy], since the bytes do not say whose it is.
func (f *BloomFilter) UnmarshalBinary(data []byte) error {
	s, err := parseSnapshot(data, unlimited)
	if err != nil {
		return err
	}
	return f.reload(s.bits())
}

// reload swaps in new bits. Lookups that are under way finish on the old ones.
func (f *BloomFilter) reload(next *bitArray) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if old := f.bits(); old != nil {
		if old.scheme == legacy32 && next.scheme == mitz32 {
			return errorf(ErrLegacy, "the new snapshot could be legacy data or Guava's; read it into a new filter with FromLegacyBytes or FromBytes")
		}
		if next.funnel == nil && old.funnel.reencodes() {
			next.funnel = old.funnel
		}
	}
	f.contents.Store(next)
	return nil
}

// AppendText appends the binary form to b in standard, padded base64.
func (f *BloomFilter) AppendText(b []byte) ([]byte, error) {
	if err := checkTextSize(b, f.SerializedSize()); err != nil { // before making the binary form
		return b, err
	}
	return appendText(b, f)
}

// MarshalText is [BloomFilter.AppendText] to a new slice.
func (f *BloomFilter) MarshalText() ([]byte, error) { return f.AppendText(nil) }

// UnmarshalText is [BloomFilter.UnmarshalBinary] for base64.
func (f *BloomFilter) UnmarshalText(text []byte) error { return unmarshalText(text, f) }

func appendText(b []byte, from encoding.BinaryMarshaler) ([]byte, error) {
	data, err := from.MarshalBinary()
	if err == nil {
		err = checkTextSize(b, int64(len(data)))
	}
	if err != nil {
		return b, err
	}
	text := extend(b, base64.StdEncoding.EncodedLen(len(data)))
	base64.StdEncoding.Encode(text[len(b):], data)
	return text, nil
}

func checkTextSize(b []byte, binarySize int64) error {
	return unlimited.check(int64(len(b)) + (binarySize+2)/3*4)
}

func unmarshalText(text []byte, into encoding.BinaryUnmarshaler) error {
	data := make([]byte, base64.StdEncoding.DecodedLen(len(text)))
	n, err := base64.StdEncoding.Decode(data, text)
	if err != nil {
		return errorf(ErrInvalidSnapshot, "%v", err)
	}
	return into.UnmarshalBinary(data[:n])
}
