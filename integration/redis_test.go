package integration

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bloomfilter/bloomfilter"
)

// layouts are the kinds of RedisFilter.
var layouts = map[string][]bloomfilter.Option{
	"plain":  nil,
	"shards": {bloomfilter.WithShards(3)},
	"window": {bloomfilter.WithWindow(time.Hour)},
	"both":   {bloomfilter.WithShards(3), bloomfilter.WithWindow(time.Hour)},
}

// guavasAnswers returns what Guava said to 700 puts of 600 keys, and then to 2,000 lookups.
func guavasAnswers(scheme string) (puts, lookups string) {
	_, row, _ := strings.Cut(string(fixture("filters.tsv")), scheme+"\t")
	fields := strings.Fields(row)
	return fields[0], fields[1]
}

func TestEveryClientGetsGuavasAnswersAndBytes(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		for client, do := range s.clients() {
			s.FlushAll(ctx)
			f := create(t, do, 500, 0.01)
			for _, scheme := range []string{"mitz64", "mitz32"} {
				if scheme == "mitz32" { // as a batch job would publish it
					s.Set(ctx, "seen", fixture("mitz32_empty.bin"), 0)
				}
				s.ScriptFlush(ctx)
				puts, lookups := guavasAnswers(scheme)
				got := make([]bool, 2700)
				for i, key := range keyRange(0, 100) {
					got[i] = must(f.Put(ctx, key))
				}
				check(t, f.PutBatch(ctx, append(keyRange(100, 600), keyRange(0, 100)...), got[100:]))
				check(t, f.MightContainBatch(ctx, keyRange(0, 2000), got[700:]))
				for i, want := range puts + lookups {
					if got[i] != (want == '1') || i > 2600 && must(f.MightContain(ctx, fmt.Sprint("key-", i-700))) != got[i] {
						t.Fatalf("%s, %s: answer %d differs from Guava's", client, scheme, i)
					}
				}
				want := must(bloomfilter.FromBytes(fixture(scheme + ".bin")))
				if !bytes.Equal(s.value("seen"), want.ToBytes()) || !must(f.Snapshot(ctx)).Equal(want) || must(f.Stats(ctx)) != want.Stats() || len(s.keys()) != 2 {
					t.Errorf("%s, %s: the value, snapshot or statistics differ, or there are other keys", client, scheme)
				}
			}
			wantError(t, errorOf(f.Put(ctx, 1.5)), bloomfilter.ErrUnsupportedKey, "float64")
			wantError(t, errorOf(f.MightContain(ctx, nil)), bloomfilter.ErrUnsupportedKey)
			wantError(t, f.PutBatch(ctx, []int{1, 2}, make([]bool, 1)), bloomfilter.ErrInvalidArgument)
		}
	})
}

func TestRealGuavaReadsAValueAndEachShard(t *testing.T) {
	jar := os.Getenv("GUAVA_JAR")
	if jar == "" {
		t.Skip("set GUAVA_JAR to Guava's jar")
	}
	s, dir, keys := startServer(t, programs[0]), t.TempDir(), keyRange(0, 5000)
	check(t, os.WriteFile(filepath.Join(dir, "keys"), []byte(strings.Join(keys, "\n")), 0o600))
	for _, names := range [][]string{{"seen"}, {"seen:*:0:a0", "seen:*:1:a0", "seen:*:2:a0"}} {
		s.FlushAll(ctx)
		check(t, create(t, s.connect(), 5000, 0.01, bloomfilter.WithShards(len(names))).PutBatch(ctx, keys, nil))
		for i, name := range names {
			check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), s.value(s.Keys(ctx, name).Val()[0]), 0o600))
		}
		out, err := exec.Command("java", "-cp", jar, "testdata/ShardReader.java", dir, fmt.Sprint(len(names))).CombinedOutput()
		if err != nil || string(out) != "5000\n" {
			t.Errorf("%d values: Guava found %s; error %v", len(names), out, err)
		}
	}
}

func TestRacingCreatesMakeOneFilterAndRacingPutsHaveOneWinner(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		for layout, options := range layouts {
			s.FlushAll(ctx)
			var creators atomic.Int32
			filters, keys := make([]*bloomfilter.RedisFilter, 6), keyRange(0, 300)
			together(len(filters), func(i int) {
				f, created, err := bloomfilter.CreateRedisFilter(ctx, s.connect(), "seen", 2e6, 1e-6, options...)
				if filters[i] = f; err != nil {
					t.Error(err)
				} else if created {
					creators.Add(1)
				}
			})
			if t.Failed() || creators.Load() != 1 {
				t.Fatalf("%s: %d calls created it", layout, creators.Load())
			}
			filters[0] = must(bloomfilter.OpenRedisFilter(ctx, s.connect(), "seen"))
			wins := make([]atomic.Int32, len(keys))
			together(8*len(filters), func(g int) {
				for i, key := range keys {
					put := filters[g/8].Put
					if g%2 == 1 {
						put = filters[g/8].PutIfAbsent
					}
					if must(put(ctx, key)) {
						wins[i].Add(1)
					}
				}
			})
			for i := range wins {
				if wins[i].Load() != 1 {
					t.Fatalf("%s: %d puts of key %d returned true", layout, wins[i].Load(), i)
				}
			}
			for _, key := range s.keys() {
				if s.TTL(ctx, key).Val() != -1 {
					t.Errorf("%s: %s is temporary", layout, key)
				}
			}
		}
	})
}

func TestJoiningWithOtherParametersGivesBoth(t *testing.T) {
	s := startServer(t, programs[0])
	join := func(keys int, options ...bloomfilter.Option) error {
		_, _, err := bloomfilter.CreateRedisFilter(ctx, s.connect(), "seen", keys, 0.01, options...)
		return err
	}
	for layout, options := range layouts {
		s.FlushAll(ctx)
		wantError(t, errorOf(bloomfilter.OpenRedisFilter(ctx, s.connect(), "seen")), bloomfilter.ErrLost, "CreateRedisFilter")
		f := create(t, s.connect(), 500, 0.01, options...)
		count := len(s.keys())
		wantError(t, join(5000, options...), bloomfilter.ErrIncompatible)
		for other, options := range layouts {
			if other != layout {
				wantError(t, join(500, options...), bloomfilter.ErrIncompatible)
			}
		}
		if len(s.keys()) != count {
			t.Errorf("%s: a refused call left keys", layout)
		}
		if layout == "plain" {
			wantError(t, join(1000, layouts["shards"]...), bloomfilter.ErrIncompatible, "4800 bits", "3 shards")
			continue
		}
		for _, err := range []error{f.Merge(ctx, localFilter(1, nil)), f.Replace(ctx, localFilter(1, nil)), errorOf(f.Snapshot(ctx))} {
			wantError(t, err, bloomfilter.ErrInvalidArgument, "plain value")
		}
	}
}

func TestEveryLayoutHoldsItsRate(t *testing.T) {
	const keys, trials = 20000, 60000
	s := startServer(t, programs[0])
	for layout, options := range layouts {
		s.FlushAll(ctx)
		f := create(t, s.connect(), keys, 0.01, options...)
		check(t, f.PutBatch(ctx, keyRange(0, keys), nil))
		want := keys
		if layout == "window" || layout == "both" { // fill the other generation too
			s.moveClocks(time.Hour)
			check(t, f.PutBatch(ctx, keyRange(keys, 2*keys), nil))
			want *= 2
		}
		wantHeld(t, f, keyRange(0, want))
		stats, rate := must(f.Stats(ctx)), float64(countHeld(t, f, keyRange(-trials, 0)))/trials
		least := 0.0083
		if want > keys { // a window leaves most of its rate for the layers of a burst
			least = 0.0002
		}
		if max(rate, stats.EstimatedFPP) > 0.0117 || min(rate, stats.EstimatedFPP) < least || stats.Layers != want/keys || int(stats.ApproximateCount+500)/1000 != want/1000 {
			t.Errorf("%s: measured %v, with %+v", layout, rate, stats)
		}
	}
}

func TestConcurrentCallsShareCommandsAndLeaveNoGoroutine(t *testing.T) {
	s := startServer(t, programs[0])
	f := create(t, s.connect(), 10000, 0.01)
	s.ConfigResetStat(ctx)
	together(64, func(g int) {
		for i := range 50 {
			must(f.Put(ctx, 50*g+i))
		}
	})
	var calls int
	_, stats, _ := strings.Cut(s.Info(ctx, "commandstats").Val(), "cmdstat_evalsha:")
	if must(fmt.Sscanf(stats, "calls=%d", &calls)); calls > 64*50/2 {
		t.Errorf("%d commands for %d calls", calls, 64*50)
	}
	eventually(t, "the filter's goroutines to end", func() bool {
		stacks := make([]byte, 1<<20)
		return !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("bloomfilter.(*coalescer)"))
	})
}

func TestTheLargestHashCountFitsACommand(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		f := create(t, s.connect(), 1, 0.5)
		for _, hashes := range []byte{1, 255} {
			s.Set(ctx, "seen", append(binary.BigEndian.AppendUint32([]byte{1, hashes}, 9999), make([]byte, 8*9999)...), 0)
			want := must(bloomfilter.FromBytes(s.value("seen")))
			must(want.PutBatch(keyRange(0, 2000/int(hashes)+20)))
			if check(t, f.PutBatch(ctx, keyRange(0, 2000/int(hashes)+20), nil)); !bytes.Equal(s.value("seen"), want.ToBytes()) {
				t.Errorf("%d hashes: the bits differ", hashes)
			}
		}
	})
}
