package bloomfilter_test

import (
	"fmt"
	"os"
	"uuid"

	"github.com/bloomfilter/bloomfilter"
)

func openJavaFilter(name string) *bloomfilter.BloomFilter {
	data, err := os.ReadFile("guava_dump_files/fixtures/" + name)
	check(err)
	filter, err := bloomfilter.FromBytes(data)
	check(err)
	return filter
}

// Java filled this filter through the funnel
//
//	(p, sink) -> sink.putInt(p.id).putString(p.name, UTF_8).putDouble(p.score)
func ExampleTyped() {
	type Person struct {
		ID    int32
		Name  string
		Score float64
	}
	people := bloomfilter.NewTyped(openJavaFilter("funnel_struct.bin"), func(p Person, sink *bloomfilter.Sink) {
		sink.PutInt(p.ID).PutString(p.Name, bloomfilter.UTF8).PutDouble(p.Score)
	})
	fmt.Println(people.MightContain(Person{2, "key-2", 0.5}), people.MightContain(Person{2, "key-2", 9}))
	// Output: true false
}

// Java filled this filter through Funnels.sequentialFunnel(Funnels.longFunnel()).
func ExampleSequentialFunnel() {
	paths := bloomfilter.NewTyped(openJavaFilter("funnel_sequential.bin"), bloomfilter.SequentialFunnel(bloomfilter.LongFunnel))
	fmt.Println(paths.MightContain([]int64{0, 1, 2}), paths.MightContain([]int64{2, 1, 0}))
	// Output: true false
}

func ExampleNewTyped() {
	names := bloomfilter.NewTyped(openJavaFilter("mitz64.bin"), bloomfilter.StringFunnel(bloomfilter.UTF8))
	ids := bloomfilter.NewTyped(openJavaFilter("funnel_integer.bin"), bloomfilter.IntegerFunnel)
	fmt.Println(names.MightContain("key-7"), ids.MightContain(-7))
	// Output: true true
}

// Give typed keys to any Bloom filter, alone or in a batch.
func ExampleFunnel_Digest() {
	uuids := bloomfilter.Funnel[[16]byte](bloomfilter.UUIDFunnel)
	seen, err := bloomfilter.NewScalableFilter(1000, 0.01)
	check(err)
	first, second := uuid.New(), uuid.New()
	added, err := seen.PutBatch([]bloomfilter.Digest{uuids.Digest(first), uuids.Digest(second)})
	check(err)
	fmt.Println(added, seen.MightContain(uuids.Digest(first)))
	// Output: 2 true
}

// A funnel for uuid.UUID itself lets a batch be a []uuid.UUID.
func ExampleTyped_PutBatch() {
	filter, err := bloomfilter.NewBloomFilter(1000, 1e-6)
	check(err)
	sessions := bloomfilter.NewTyped(filter, func(id uuid.UUID, sink *bloomfilter.Sink) { bloomfilter.UUIDFunnel(id, sink) })
	ids := []uuid.UUID{uuid.New(), uuid.New(), uuid.New()}
	_, err = sessions.PutBatch(ids[:1])
	check(err)

	results := make([]bool, len(ids))
	check(sessions.MightContainBatch(ids, results))
	fmt.Println(results)
	check(sessions.PutIfAbsentBatch(ids, results))
	fmt.Println(results)
	// Output:
	// [true false false]
	// [false true true]
}
