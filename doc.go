// Package bloomfilter is a Bloom filter that agrees bit for bit with Java's Guava.
//
// A Bloom filter is a compact set. Make one with [NewBloomFilter], add keys with
// [BloomFilter.Put], and ask about them with [BloomFilter.MightContain]:
//
//	users, err := bloomfilter.NewBloomFilter(1_000_000, 0.01)
//	...
//	users.Put("alice")
//	users.MightContain("alice") // true
//	users.MightContain("bob")   // false, but for one key in a hundred
//
// False is certain: a filter never reports a key that it holds as absent. True
// only means maybe.
//
// # Sharing a filter with Java
//
// [FromBytes] and [ReadFrom] open what Guava's writeTo wrote, and
// [ReadNext] takes it out of a longer stream. [FromJavaSerialized] opens what
// ObjectOutputStream wrote. [WriteFile] saves a file for Guava's readFrom, and
// [BloomFilter.ToBytes] and [BloomFilter.WriteTo] give the bytes.
//
// Java turns a key into bytes with a funnel, and both sides must get the same
// bytes. [NewTyped] binds a filter to a funnel, as Java does. A [BloomFilter]
// also takes strings, bytes and integers directly: see [GetBytesChecked].
//
// # Snapshots from OldPanda/bloomfilter
//
// Older releases of that library wrote MURMUR128_MITZ_32 snapshots that look like
// Guava's but are not. [DetectLoop] tells them apart, [FromLegacyBytes] reads
// them, and [BloomFilter.UpgradeLegacy] converts them.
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
// Every filter prints as one short line. It either survives JSON and gob whole,
// or returns an error. All but CuckooTable are safe for concurrent use.
package bloomfilter
