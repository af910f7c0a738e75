package integration

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/bloomfilter/bloomfilter"
)

func TestALocalFiltersJavaFunnelIsNotDroppedOnTheWayToRedis(t *testing.T) {
	s := startServer(t, programs[0])
	f := create(t, s.connect(), 100, 0.01)
	before := s.value("seen")
	longs := must(bloomfilter.FromJavaSerialized(fixture("funnel_long.ser")))
	wantError(t, f.Merge(ctx, longs), bloomfilter.ErrIncompatible, "longFunnel()", "ToBytes")
	wantError(t, f.Replace(ctx, longs), bloomfilter.ErrIncompatible, "longFunnel()", "ToBytes")
	if !bytes.Equal(s.value("seen"), before) {
		t.Error("the value changed")
	}
}
const severalPieces = 700_000 // keys, for a value of 840 KB

func TestOpenFiltersFollowReplacementsUnderTraffic(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		keys := keyRange(0, 600)
		versions := []*bloomfilter.BloomFilter{localFilter(severalPieces, keys), must(bloomfilter.FromBytes(fixture("mitz32.bin"))), localFilter(5000, keys)}
		publisher := create(t, s.connect(), 10, 0.5)
		check(t, publisher.Replace(ctx, versions[2]))
		reader := must(bloomfilter.OpenRedisFilter(ctx, s.connect(), "seen"))
		var done atomic.Bool
		together(5, func(g int) {
			for i := 0; !done.Load(); i++ {
				switch g {
				case 0:
					done.Store(i == 30)
					if err := publisher.Replace(ctx, versions[i%3]); err != nil {
						t.Error(err)
					}
				case 1:
					if snapshot := must(reader.Snapshot(ctx)); !snapshot.Equal(versions[0]) && !snapshot.Equal(versions[1]) && !snapshot.Equal(versions[2]) {
						t.Errorf("a snapshot is of no version: %v", snapshot)
					}
					must(reader.Stats(ctx))
				default:
					if !must(reader.MightContain(ctx, keys[i%600])) || must(reader.Put(ctx, keys[i%600])) {
						t.Errorf("lost %s", keys[i%600])
					}
				}
			}
		})
		if !bytes.Equal(s.value("seen"), versions[0].ToBytes()) || len(s.keys()) != 1 || s.TTL(ctx, "seen").Val() != -1 {
			t.Errorf("wrong value, or keys %v", s.keys())
		}
	})
}

func TestASnapshotNeverMixesTwoValuesOfOneSize(t *testing.T) {
	s := startServer(t, programs[0])
	old, fresh := localFilter(severalPieces, keyRange(0, 1000)), localFilter(severalPieces, keyRange(1000, 2000))
	for at := 2; at < 12; at++ {
		s.Set(ctx, "seen", old.ToBytes(), 0)
		f := must(bloomfilter.OpenRedisFilter(ctx, before(s.connect(), func(n int) error {
			if n == at {
				s.Set(ctx, "seen", fresh.ToBytes(), 0)
			}
			return nil
		}), "seen"))
		if got := must(f.Snapshot(ctx)); got.Stats() != old.Stats() && got.Stats() != fresh.Stats() || !got.Equal(old) && !got.Equal(fresh) {
			t.Errorf("replaced before command %d: %v", at, got)
		}
	}
}

func TestMergeAndSnapshotLoseNoKeyThatOthersPut(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		f, keys := create(t, s.connect(), severalPieces, 0.01), keyRange(0, 3000)
		var acknowledged atomic.Int32
		together(2, func(g int) {
			for i := 0; g == 0 && i < len(keys); i++ {
				must(f.Put(ctx, keys[i]))
				acknowledged.Add(1)
			}
			for again := g == 1; again; {
				n := int(acknowledged.Load())
				if err := f.Merge(ctx, localFilter(severalPieces, keyRange(3000, 6000))); err != nil {
					t.Error(err)
				}
				if changed := must(must(f.Snapshot(ctx)).PutBatch(keys[:n])); changed > 0 {
					t.Errorf("a snapshot lacks %d of %d keys", changed, n)
				}
				again = n < len(keys)
			}
		})
		wantError(t, f.Merge(ctx, localFilter(10, nil)), bloomfilter.ErrIncompatible, "bit size")
		wantError(t, f.Merge(ctx, new(bloomfilter.BloomFilter)), bloomfilter.ErrUninitialized)
		wantError(t, f.Replace(ctx, nil), bloomfilter.ErrInvalidArgument)
		wantError(t, f.Replace(ctx, must(bloomfilter.FromLegacyBytes(fixture("legacy.bin")))), bloomfilter.ErrLegacy)
		if !bytes.Equal(s.value("seen"), localFilter(severalPieces, keyRange(0, 6000)).ToBytes()) || len(s.keys()) != 1 {
			t.Errorf("wrong value, or keys %v", s.keys())
		}
	})
}

func TestAFailureAtAnyCommandLeavesTheOldValueAndNoLitter(t *testing.T) {
	s, cut := startServer(t, programs[0]), errors.New("cable cut")
	old, fresh := localFilter(severalPieces, keyRange(0, 1000)), localFilter(severalPieces, keyRange(1000, 2000))
	create(t, s.connect(), 1, 0.5) // so that opening takes two commands
	for _, call := range []string{"Replace", "Merge", "cancel", "evict"} {
		for at, err := 2, cut; err != nil; at++ {
			s.Set(ctx, "seen", old.ToBytes(), 0)
			ctx, cancel := context.WithCancel(ctx)
			f := must(bloomfilter.OpenRedisFilter(ctx, before(s.connect(), func(n int) error {
				switch {
				case n != at:
				case call == "cancel":
					cancel()
				case call == "evict":
					s.Del(ctx, s.Keys(ctx, "*upload*").Val()...)
				default:
					return cut
				}
				return nil
			}), "seen"))
			if call == "Merge" {
				err = f.Merge(ctx, fresh)
			} else {
				err = f.Replace(ctx, fresh)
			}
			cancel()
			got := must(bloomfilter.FromBytes(s.value("seen")))
			if call == "Merge" {
				check(t, got.Intersect(old))
			}
			if got.Equal(old) == (err == nil && call != "Merge") || len(s.keys()) != 1 {
				t.Fatalf("%s at command %d: error %v, keys %v", call, at, err, s.keys())
			}
			if call == "evict" && at == 2 { // there was nothing to evict yet
				err = cut
			}
		}
	}
}

func TestAFailedCreationIsFinishedByTheNext(t *testing.T) {
	s, cut := startServer(t, programs[0]), errors.New("cable cut")
	for layout, options := range layouts {
		for at, err := 0, cut; err != nil; at++ {
			s.FlushAll(ctx)
			_, _, err = bloomfilter.CreateRedisFilter(ctx, before(s.connect(), func(n int) error { return map[int]error{at: cut}[n] }), "seen", 2e6, 0.01, options...)
			if !must(create(t, s.connect(), 2e6, 0.01, options...).Put(ctx, "a")) {
				t.Fatalf("%s at command %d: it is not empty", layout, at)
			}
		}
	}
}
