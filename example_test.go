package bloomfilter_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"errors"
	"expvar"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/bloomfilter/bloomfilter"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Open a snapshot that Guava wrote, add a key, and hand the bytes back.
func Example() {
	data, err := os.ReadFile("guava_dump_files/fixtures/mitz64.bin")
	check(err)
	filter, err := bloomfilter.FromBytes(data)
	check(err)
	fmt.Println(filter.MightContain("key-7"), filter.MightContain("from Go"))

	filter.Put("from Go")
	fmt.Println(len(filter.ToBytes()), "bytes for BloomFilter.readFrom")
	// Output:
	// true false
	// 606 bytes for BloomFilter.readFrom
}

func ExampleNewBloomFilter() {
	filter, err := bloomfilter.NewBloomFilter(1000, 0.01)
	check(err)
	fmt.Println(filter.Put("alice"), filter.Put("alice"))
	fmt.Println(filter.Strategy(), filter.BitSize(), filter.HashCount())

	_, err = filter.PutChecked(1.5)
	fmt.Println(errors.Is(err, bloomfilter.ErrUnsupportedKey))
	// Output:
	// true false
	// MURMUR128_MITZ_64 9600 7
	// true
}

func ExampleEstimate() {
	full, err := bloomfilter.Estimate(300_000_000, 0.001)
	check(err)
	fmt.Println(full.Bytes>>20, "MiB,", full.HashFunctions, "hashes")
	// Output: 514 MiB, 10 hashes
}

// Hash a key once, and ask many filters.
func ExampleDigestOf() {
	type UserID int64
	admins, err := bloomfilter.NewBloomFilter(100, 0.01)
	check(err)
	active, err := bloomfilter.NewScalableFilter(100, 0.01)
	check(err)
	active.Put(UserID(7))

	user, err := bloomfilter.DigestOf(UserID(7))
	check(err)
	fmt.Println(admins.MightContain(user), active.MightContain(user))
	fmt.Printf("% x\n", bloomfilter.GetBytes(UserID(7)))
	// Output:
	// false true
	// 07 00 00 00 00 00 00 00
}

// Publish a filter, and reload another from it while that is in use.
func ExampleWriteFile() {
	folder, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(folder)
	name := filepath.Join(folder, "users.bf")

	fresh, err := bloomfilter.NewBloomFilter(1000, 0.01)
	check(err)
	fresh.Put("alice")
	check(bloomfilter.WriteFile(name, fresh))

	live, err := bloomfilter.NewBloomFilter(10, 0.01)
	check(err)
	data, err := os.ReadFile(name)
	check(err)
	check(live.UnmarshalBinary(data))
	fmt.Println(live.MightContain("alice"), live.SerializedSize())
	fmt.Println(live)
	// Output:
	// true 1206
	// BloomFilter{approximate_count=1 estimated_fpp=1.4e-08 fill_ratio=0.000729 bytes=1200 layers=1}
}

// An older Guava sizes its filters differently, so take the size from one of them.
func ExampleNewBloomFilterWithSize() {
	data, err := os.ReadFile("guava_dump_files/fixtures/mitz32.bin")
	check(err)
	theirs, err := bloomfilter.FromBytes(data)
	check(err)
	ours, err := bloomfilter.NewBloomFilterWithSize(theirs.Strategy(), theirs.BitSize(), theirs.HashCount(), len(data))
	check(err)
	ours.Put("from Go")
	check(theirs.Merge(ours))
	fmt.Println(theirs.MightContain("from Go"))
	// Output: true
}

//go:embed guava_dump_files/fixtures/mitz64.bin
var blocklist []byte

// Answer from a snapshot that is embedded in the program.
func ExampleView() {
	// //go:embed blocklist.bf
	// var blocklist []byte
	view, err := bloomfilter.NewView(blocklist)
	check(err)
	fmt.Println(view.MightContain("key-7"), view.MightContain("nobody"))
	// Output: true false
}

func ExampleReadNext() {
	var stream bytes.Buffer
	for _, name := range []string{"alice", "bob"} {
		shard, err := bloomfilter.NewBloomFilter(1000, 0.01)
		check(err)
		shard.Put(name)
		_, err = shard.WriteTo(&stream)
		check(err)
	}

	all, err := bloomfilter.ReadNext(&stream, bloomfilter.DefaultMaxSerializedSize)
	check(err)
	next, err := bloomfilter.ReadNext(&stream, bloomfilter.DefaultMaxSerializedSize)
	check(err)
	check(all.Merge(next))
	fmt.Println(all.ApproximateElementCount(), "keys")
	// Output: 2 keys
}

func ExampleFromJavaSerialized() {
	data, err := os.ReadFile("guava_dump_files/fixtures/funnel_long.ser")
	check(err)
	filter, err := bloomfilter.FromJavaSerialized(data)
	check(err)
	fmt.Println(filter.JavaFunnel(), filter.MightContain(42))
	// Output: longFunnel() true
}

func ExampleAllFromJavaSerialized() {
	data, err := os.ReadFile("guava_dump_files/fixtures/two_objects.ser")
	check(err)
	filters, err := bloomfilter.AllFromJavaSerialized(data, bloomfilter.DefaultMaxSerializedSize)
	check(err)
	for _, filter := range filters {
		fmt.Println(filter.Strategy(), filter.JavaFunnel())
	}
	// Output:
	// MURMUR128_MITZ_64 stringFunnel(UTF-8)
	// MURMUR128_MITZ_32 stringFunnel(UTF-8)
}

func ExampleBloomFilter_PutBatch() {
	filter, err := bloomfilter.NewBloomFilter(1000, 0.01)
	check(err)
	changed, err := filter.PutBatch([]int64{1, 2, 2})
	check(err)
	results := make([]bool, 3)
	check(filter.MightContainBatch([]int64{1, 2, 3}, results))
	fmt.Println(changed, results)
	// Output: 2 [true true false]
}

func ExampleSink() {
	var sink bloomfilter.Sink
	fmt.Printf("% x\n", sink.PutInt(7).PutString("hi", bloomfilter.UTF16).Bytes())
	// Output: 07 00 00 00 fe ff 00 68 00 69
}

func ExampleDetectLoop() {
	data, err := os.ReadFile("guava_dump_files/fixtures/legacy.bin")
	check(err)
	var known []string
	for i := range 50 {
		known = append(known, fmt.Sprint("key-", i))
	}
	loop, err := bloomfilter.DetectLoop(data, known)
	check(err)
	fmt.Println(loop)

	old, err := bloomfilter.FromLegacyBytes(data)
	check(err)
	upgraded, err := old.UpgradeLegacy()
	check(err)
	fmt.Println(old.IsLegacy(), upgraded.IsLegacy(), upgraded.MightContain("key-7"))
	// Output:
	// legacy
	// true false true
}

// Publish a filter's state at /debug/vars.
func ExampleStats() {
	filter, err := bloomfilter.NewBloomFilterWithSize(&bloomfilter.Murur128Mitz64{}, 64, 1, bloomfilter.DefaultMaxSerializedSize)
	check(err)
	expvar.Publish("seen", expvar.Func(func() any { return filter.Stats() }))

	filter.Put("alice")
	fmt.Println(expvar.Get("seen"))
	// Output: {"bits":64,"set_bits":1,"fill_ratio":0.015625,"hash_functions":1,"estimated_fpp":0.015625,"approximate_count":1,"bytes":8,"layers":1,"generation":0}
}

func ExampleScalableFilter() {
	filter, err := bloomfilter.NewScalableFilter(100, 0.01, bloomfilter.WithMaxBytes(1<<20))
	check(err)
	for id := range int64(10000) {
		_, err := filter.PutChecked(id) // ErrOverCapacity at the cap
		check(err)
	}
	saved, err := filter.MarshalBinary()
	check(err)

	var restored bloomfilter.ScalableFilter
	check(restored.UnmarshalBinary(saved))
	stats := restored.Stats()
	fmt.Println(stats.Layers, "layers; rate held:", stats.EstimatedFPP <= 0.01)
	// Output: 7 layers; rate held: true
}

func ExampleRotatingFilter() {
	now := time.Now()
	seen, err := bloomfilter.NewRotatingFilter(10000, 0.001, time.Minute, bloomfilter.WithClock(func() time.Time { return now }))
	check(err)
	for _, wait := range []time.Duration{0, time.Minute, 2 * time.Minute} {
		now = now.Add(wait)
		fmt.Println("new:", seen.Put("event-1"))
	}
	// Output:
	// new: true
	// new: false
	// new: true
}

// An event that comes every 40 minutes gets through again, unless Put keeps renewing it.
func ExampleRotatingFilter_PutIfAbsent() {
	now := time.Now()
	seen, err := bloomfilter.NewRotatingFilter(10000, 0.001, time.Hour, bloomfilter.WithClock(func() time.Time { return now }))
	check(err)
	for range 4 {
		fmt.Println(seen.PutIfAbsent("alert"), seen.Put("visitor"))
		now = now.Add(40 * time.Minute)
	}
	// Output:
	// true true
	// false false
	// false false
	// true false
}

func ExampleVerifiedFilter() {
	database := map[string]bool{}
	filter, err := bloomfilter.NewBloomFilter(1000, 0.01)
	check(err)
	users, err := bloomfilter.NewVerifiedFilter(filter, func(_ context.Context, key any) (bool, error) {
		return database[key.(string)], nil
	})
	check(err)

	users.Put("alice")
	database["alice"] = true
	for _, name := range []string{"alice", "bob"} {
		present, err := users.Contains(context.Background(), name)
		check(err)
		fmt.Println(name, present)
	}
	fmt.Println(users.Counters().BackendReads, "read")
	// Output:
	// alice true
	// bob false
	// 1 read
}

// Fill yellowstone-grpc's CuckooFilter message, and read it back.
func ExampleCuckooFilter() {
	filter, err := bloomfilter.NewCuckooFilter(1000)
	check(err)
	check(filter.Insert([]byte("alice")))
	check(filter.Insert([]byte("bob")))
	filter.Delete([]byte("bob"))

	// This stands in for the generated protobuf type.
	message := struct {
		Data                                           []byte
		BucketCount, EntriesPerBucket, FingerprintBits uint32
		HashSeed                                       uint64
		HashAlgorithm                                  int32
	}{filter.ToBytes(), uint32(filter.BucketCount()), 4, 16, filter.Seed(), int32(filter.Algorithm())}

	if message.EntriesPerBucket != 4 || message.FingerprintBits != 16 {
		log.Fatal("unknown bucket layout")
	}
	received, err := bloomfilter.CuckooFromBytes(message.Data, message.HashSeed, bloomfilter.CuckooHash(message.HashAlgorithm))
	check(err)
	fmt.Println(received.BucketCount(), received.Count(), received.MightContain([]byte("alice")), received.MightContain([]byte("bob")))
	// Output: 512 1 true false
}

func ExampleCuckooTable() {
	size, err := bloomfilter.Fingerprint16.TableSize(1000)
	check(err)
	memory := make([]byte, size) // or a mapped file
	table, err := bloomfilter.NewCuckooTable(memory, bloomfilter.Fingerprint16)
	check(err)

	sum := sha256.Sum256([]byte("alice"))
	hash, fingerprint := binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint32(sum[8:])
	check(table.Insert(hash, fingerprint))

	reopened, err := bloomfilter.OpenCuckooTable(memory)
	check(err)
	fmt.Println(reopened.MightContain(hash, fingerprint))
	check(reopened.Delete(hash, fingerprint))
	fmt.Println(errors.Is(reopened.Delete(hash, fingerprint), bloomfilter.ErrBroken))
	// Output:
	// true <nil>
	// true
}

func ExampleBloomFilter_PutIfAbsentBatch() {
	seen, err := bloomfilter.NewBloomFilter(1000, 0.001)
	check(err)
	events := []string{"a", "b", "a"}
	isNew := make([]bool, len(events))
	check(seen.PutIfAbsentBatch(events, isNew))
	fmt.Println(isNew)
	// Output: [true true false]
}

func ExampleJavaBlocks() {
	// Java wrote a short and an int, and then called writeTo.
	data, err := os.ReadFile("guava_dump_files/fixtures/counted.ser")
	check(err)
	runs, err := bloomfilter.JavaBlocks(data)
	check(err)
	filter, err := bloomfilter.FromBytes(runs[0][2+4:])
	check(err)
	fmt.Println(filter.MightContain("key-7"))
	// Output: true
}
