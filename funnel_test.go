package bloomfilter

import (
	"strings"
	"testing"
)

func TestFunnelsMatchTheirJavaForms(t *testing.T) {
	longs := make([]int64, 100)
	for i := range longs {
		longs[i] = int64(i)
	}
	wantFunnel(t, "funnel_struct.bin", personFunnel, func(i int) person { return person{int32(i), key(i), float64(i) / 4} })
	wantFunnel(t, "funnel_sequential.bin", SequentialFunnel(LongFunnel), func(i int) []int64 { return longs[:i] })
	ids := table(t, "uuids.tsv")
	wantFunnel(t, "funnel_uuid.bin", UUIDFunnel, func(i int) [16]byte { return [16]byte(unhex(t, strings.ReplaceAll(ids[i]["uuid"], "-", ""))) })
	wantFunnel(t, "funnel_long.bin", LongFunnel, func(i int) int64 { return int64(i - 50) })
	wantFunnel(t, "funnel_integer.bin", IntegerFunnel, func(i int) int32 { return int32(i - 50) })
}
