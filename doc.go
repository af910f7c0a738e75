// Package bloomfilter is a Bloom filter that agrees bit for bit with Java's
// Guava, and filters that grow, expire, delete and live in Redis. None of them
// reports a key that it holds as absent, and none proves that a key is present.
//
// # Sharing a filter with Java
//
// [FromBytes] and [ReadFrom] open what Guava's writeTo wrote, and
// [FromJavaSerialized] what ObjectOutputStream wrote. [BloomFilter.ToBytes] and
// [BloomFilter.WriteTo] give bytes for Guava's readFrom, and [WriteFile] saves
// them atomically.
//
// A snapshot does not record its funnel, so both sides must turn a key into the
// same bytes. [NewTyped] binds a filter to a funnel, as Java does. A
// [BloomFilter] also takes strings, bytes and integers directly: see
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
//   - [View] answers from a snapshot's bytes in place.
//   - [RedisFilter] is shared by every process that uses the same Redis.
//   - [ScalableFilter] grows, and keeps its false-positive rate.
//   - [RotatingFilter] forgets keys after a time window.
//   - [VerifiedFilter] checks each positive against the caller's store.
//   - [CuckooFilter] deletes keys, in yellowstone-grpc's wire format.
//   - [CuckooTable] deletes hashes, in memory that the caller owns.
//
// Every filter prints and logs as one short line, and either survives JSON and
// gob whole or returns an error. All but CuckooTable are safe for concurrent use.
package bloomfilter
