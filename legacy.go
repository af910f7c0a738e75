package bloomfilter

// FromLegacyBytes is [FromBytes] for snapshots that OldPanda/bloomfilter wrote.
// Under [Murur128Mitz32] that library used probes 0 to k-1 where Guava uses 1
// to k, so reading such a snapshot as Guava's loses keys. The filter returned
// keeps to the legacy probes, for new keys too. A [Murur128Mitz64] snapshot
// reads as usual.
//
// That library also dropped leading and trailing zero words. A snapshot which
// lost any is refused, and must be rebuilt from its keys.
func FromLegacyBytes(data []byte) (*BloomFilter, error) {
	return FromLegacyBytesWithLimit(data, DefaultMaxSerializedSize)
}

// FromLegacyBytesWithLimit is [FromLegacyBytes] with a limit of maxBytes,
// header included.
func FromLegacyBytesWithLimit(data []byte, maxBytes int) (*BloomFilter, error) {
	a, err := decodeSnapshot(data, maxBytes)
	if err == nil && a.scheme == mitz32 {
		a.scheme = legacy32
	}
	return wrap(a, err)
}
