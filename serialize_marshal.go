package bloomfilter

// AppendBinary appends what [BloomFilter.ToBytes] returns to b, and then
// the name of any [BloomFilter.JavaFunnel] that changes how keys are encoded. A
// legacy filter gives [ErrLegacy], because UnmarshalBinary would read it as
// Guava's and lose keys.
func (f *BloomFilter) AppendBinary(b []byte) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.bits()
	if a == nil {
		return b, ErrUninitialized
	}
	if a.scheme == legacy32 {
		return b, errorf(ErrLegacy, "it would lose keys when unmarshalled; call UpgradeLegacy first, or use ToBytes and FromLegacyBytes")
	}
	trailer := a.funnel.trailer()
	e := encoder{buffer: b}
	e.reserve(a.header().size() + int64(len(trailer)))
	e.snapshot(a, alreadyLocked{})
	copy(e.room(len(trailer)), trailer)
	return e.appended(b)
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

// reload swaps in new bits, unless they might be read in the wrong way.
func (f *BloomFilter) reload(next *bitArray, setBits int64) error {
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
	f.swapBits(next)
	f.setBits = setBits
	f.needsCount = false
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
