package integration

import (
	"bytes"
	"context"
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
		if !bytes.Equal(s.value("seen"), versions[0].ToBytes()) || len(s.keys()) != 2 || s.TTL(ctx, "seen").Val() != -1 {
			t.Errorf("wrong value, or keys %v", s.keys())
		}
	})
}

func TestMergeAndSnapshotLoseNoKeyThatOthersPut(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		f, keys := create(t, s.connect(), severalPieces, 0.01), keyRange(0, 1000)
		var acknowledged atomic.Int32
		together(2, func(g int) {
			for i := 0; g == 0 && i < len(keys); i++ {
				must(f.Put(ctx, keys[i]))
				acknowledged.Add(1)
			}
			for again := g == 1; again; {
				n := int(acknowledged.Load())
				if err := f.Merge(ctx, localFilter(severalPieces, keyRange(1000, 6000))); err != nil {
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
		if !bytes.Equal(s.value("seen"), localFilter(severalPieces, keyRange(0, 6000)).ToBytes()) || len(s.keys()) != 2 {
			t.Errorf("wrong value, or keys %v", s.keys())
		}
	})
}

func TestAFailureAtAnyCommandLeavesTheOldValueAndNoLitter(t *testing.T) {
	s := startServer(t, programs[0])
	old, fresh := localFilter(severalPieces, keyRange(0, 1000)), localFilter(severalPieces, keyRange(1000, 2000))
	client := s.hooked()
	f := create(t, client.do, 1, 0.5)
	for _, fault := range []string{"Replace", "Merge", "cancel", "evict"} {
		for at := range 14 {
			s.Set(ctx, "seen", old.ToBytes(), 0)
			ctx, cancel := context.WithCancel(ctx)
			client.before(func(n int) error {
				switch {
				case n != at:
				case fault == "cancel":
					cancel()
				case fault == "evict":
					s.Del(ctx, s.Keys(ctx, "*upload:*").Val()...)
				default:
					return errRefused
				}
				return nil
			})
			call := f.Replace
			if fault == "Merge" {
				call = f.Merge
			}
			err := call(ctx, fresh)
			cancel()
			got := must(bloomfilter.FromBytes(s.value("seen")))
			if fault == "Merge" {
				check(t, got.Intersect(old))
			}
			if got.Equal(old) == (err == nil && fault != "Merge") || len(s.keys()) != 2 {
				t.Fatalf("%s at command %d: error %v, keys %v", fault, at, err, s.keys())
			}
		}
	}
}

func TestAMergeThatOverlapsAPublicationEndsWithAllItsKeys(t *testing.T) {
	s := startServer(t, programs[0])
	client := s.hooked()
	f := create(t, client.do, severalPieces, 0.01)
	publisher := open(s.connect())
	local := localFilter(severalPieces, keyRange(0, 1000))
	for _, publish := range []func(){
		func() { check(t, publisher.Replace(ctx, localFilter(severalPieces, keyRange(0, 990)))) }, // which has nearly all its bits
		func() { s.Set(ctx, "seen", localFilter(severalPieces, nil).ToBytes(), 0) },
	} {
		for at := range 5 {
			client.at(at, publish)
			check(t, f.Merge(ctx, local))
			client.before(nil)
			wantHeld(t, f, keyRange(0, 1000))
		}
	}
}

func TestReplaceBringsBackAValueThatIsGone(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		for _, lose := range []func(){func() { s.Del(ctx, "seen") }, func() { s.FlushAll(ctx) }} {
			s.FlushAll(ctx)
			publisher := create(t, s.connect(), 1000, 0.01)
			must(publisher.Put(ctx, "a"))
			reader := open(s.connect())
			lose()
			wantError(t, errorOf(reader.MightContain(ctx, "a")), bloomfilter.ErrLost, "Replace")
			check(t, publisher.Replace(ctx, localFilter(severalPieces, keyRange(0, 100))))
			wantHeld(t, publisher, keyRange(0, 100))
			wantHeld(t, reader, keyRange(0, 100))
		}
	})
}
