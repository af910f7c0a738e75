package bloomfilter

import "testing"

// The golden filter has seed 7 and capacity 30, and holds the keys 0 to 24.
const goldenCuckoo = "cuckoo_v1.bin"

func TestGoldenCuckooFilterOpensWithItsSeed(t *testing.T) {
	data, f := testdata(t, goldenCuckoo), newCuckooFilter(t, 1000)
	must(t, f.UnmarshalBinary(data))
	wantDamageRefused(t, data, f.UnmarshalBinary)
	wantBytes(t, marshal(t, f), data)
	wantBytes(t, f.ToBytes(), data[29:len(data)-4])
	for i := 0; i < 25; i++ {
		if f.Seed() != 7 || f.Count() != 25-i || !f.Delete(cuckooKey(i)) {
			t.Fatalf("key %d: seed %d, count %d", i, f.Seed(), f.Count())
		}
	}
	wantError(t, f.UnmarshalBinary(reseal(data[:33])), ErrInvalidSnapshot, "no buckets")
	wantError(t, f.UnmarshalBinary(reseal(data[:57])), ErrInvalidSnapshot, "power-of-two")
	data[20] = 1
	wantError(t, f.UnmarshalBinary(reseal(data)), ErrInvalidSnapshot, "algorithm")
}
