// Package bloomfilter is a Bloom filter that agrees bit for bit with Java's
// Guava, and filters that grow, expire and delete. None of them ever reports a
// key that it holds as absent, and none proves that a key is present.
//
// # Sharing a filter with Java
//
// [FromBytes] and [ReadFrom] open what Guava's writeTo wrote, and
// [FromJavaSerialized] what ObjectOutputStream wrote. [BloomFilter.ToBytes] and
// [BloomFilter.WriteTo] give bytes for Guava's readFrom.
//
// A snapshot does not record its funnel, so both sides must turn a key into the
// same bytes. [NewTyped] binds a filter to a funnel, as Java does. A
// [BloomFilter] also takes strings, byte slices and integers directly: see
// [GetBytesChecked].
//
// # Snapshots from OldPanda/bloomfilter
//
// That library's MURMUR128_MITZ_32 snapshots look like Guava's but are not.
// [DetectLoop] tells them apart, [FromLegacyBytes] reads them, and
// [BloomFilter.UpgradeLegacy] converts them.
//
// # Other filters
//
//   - [ScalableFilter] grows, and keeps its false-positive rate.
//   - [RotatingFilter] forgets keys after a time window.
//   - [VerifiedFilter] checks each positive against the caller's store.
//   - [CuckooFilter] deletes keys, in yellowstone-grpc's wire format.
//   - [CuckooTable] deletes hashes, in memory that the caller owns.
//
// Every filter has a Stats method, and all but CuckooTable are safe for
// concurrent use.
package bloomfilter
