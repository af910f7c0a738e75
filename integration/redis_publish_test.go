package integration

import (
	"context"
	"errors"
	"log"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bloomfilter/bloomfilter"
)

func follow(ctx context.Context, do bloomfilter.RedisDo, local *bloomfilter.BloomFilter, every time.Duration) {
	var remote *bloomfilter.RedisFilter
	for {
		var err error
		if remote == nil {
			remote, err = bloomfilter.OpenRedisFilter(ctx, do, "blocklist")
		}
		if err == nil {
			_, err = remote.Refresh(ctx, local)
		}
		if err != nil && ctx.Err() == nil {
			log.Print(err) // local still has the last good publication
			remote = nil
		}
		select {
		case <-time.After(every):
		case <-ctx.Done():
			return
		}
	}
}

func TestFollowStopsWithItsContext(t *testing.T) {
	s := startServer(t, programs[0])
	s.Set(ctx, "blocklist", fixture("mitz64.bin"), 0)
	ctx, stop := context.WithCancel(ctx)
	local := localFilter(1, nil)
	var stopped atomic.Bool
	go func() {
		follow(ctx, s.connect(), local, time.Hour)
		stopped.Store(true)
	}()
	eventually(t, "the first refresh", func() bool { return local.MightContain("key-7") })
	stop()
	eventually(t, "follow to stop", stopped.Load)
}

func TestAValueThatJavaRenewsOutlivesItsStateWithNoError(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		s.Set(ctx, "seen", fixture("mitz64.bin"), 300*time.Millisecond)
		writer, idleWriter := open(s.connect()), open(s.connect())
		must(writer.Put(ctx, "a"))
		must(idleWriter.Put(ctx, "b"))
		reader := open(s.connect())
		s.Set(ctx, "seen", fixture("mitz64.bin"), time.Hour)
		eventually(t, "the state to expire", func() bool { return len(s.keys()) == 1 })

		must(writer.Put(ctx, "key-600"))
		older := s.dump()
		for _, f := range []*bloomfilter.RedisFilter{idleWriter, reader, writer} {
			wantHeld(t, f, keyRange(0, 601))
		}
		must(idleWriter.Put(ctx, "lost"))
		s.restore(older)
		wantRolledBack(t, idleWriter, true)
	})
}

func TestReplicasFollowWhatGuavaPublishes(t *testing.T) {
	jar := os.Getenv("GUAVA_JAR")
	if jar == "" {
		t.Skip("set GUAVA_JAR to Guava's jar")
	}
	log.SetOutput(t.Output())
	defer log.SetOutput(os.Stderr)
	s := startServer(t, programs[0])
	java := func(want string, args ...string) {
		_, port, _ := net.SplitHostPort(s.address)
		out, err := exec.Command("java", append([]string{"-cp", jar, "testdata/Publisher.java", port, "blocklist"}, args...)...).CombinedOutput()
		if err != nil || strings.TrimSpace(string(out)) != want {
			t.Fatalf("Java said %s, with error %v", out, err)
		}
	}
	java("+OK", "publish", "1000")

	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var replicas []*bloomfilter.BloomFilter
	for range 3 {
		do := s.connect()
		local := must(must(bloomfilter.OpenRedisFilter(ctx, do, "blocklist")).Snapshot(ctx))
		replicas = append(replicas, local)
		running.Go(func() { follow(ctx, do, local, 50*time.Millisecond) })
		running.Go(func() {
			for id := int64(0); ctx.Err() == nil; id = (id + 1) % 1000 {
				if !local.MightContain(id) {
					t.Errorf("a replica lacks %d, which every publication has", id)
					return
				}
				time.Sleep(50 * time.Microsecond)
			}
		})
	}
	everyReplicaHolds := func(from, to int64) {
		for _, local := range replicas {
			eventually(t, "a replica", func() bool { return local.MightContain(to - 1) })
			for id := from; id < to; id++ {
				if !local.MightContain(id) {
					t.Fatalf("a replica has %d but lacks %d", to-1, id)
				}
			}
		}
	}
	java("+OK", "publish", "200000")
	everyReplicaHolds(0, 200000)

	must(must(bloomfilter.OpenRedisFilter(ctx, s.connect(), "blocklist")).Put(ctx, int64(-7)))
	everyReplicaHolds(-7, -6)
	java("true", "find", "-7")

	s.FlushAll(ctx)
	java("+OK", "publish", "300000")
	everyReplicaHolds(0, 300000)
}

func TestRefreshMovesOnlyWhatDiffers(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		published := localFilter(10e6, nil)
		ids := make([]int64, 300000)
		for i := range ids {
			ids[i] = int64(i)
		}
		must(published.PutBatch(ids))
		s.Set(ctx, "seen", published.ToBytes(), 0)
		f := open(s.connect())
		local := new(bloomfilter.BloomFilter)
		refresh := func(wantChange bool, mostBytes int) {
			t.Helper()
			s.ConfigResetStat(ctx)
			changed := must(f.Refresh(ctx, local))
			moved := s.infoNumber("total_net_input_bytes") + s.infoNumber("total_net_output_bytes")
			t.Logf("%d bytes; %s", moved, s.info("cmdstat_evalsha"))
			if changed != wantChange || moved > mostBytes || !local.Equal(published) || local.Stats() != published.Stats() {
				t.Errorf("changed is %v after %d bytes, and the copy is %v", changed, moved, local)
			}
		}
		refresh(true, 12.2e6)
		refresh(false, 50e3)
		published.Put("a")
		must(open(s.connect()).Put(ctx, "a"))
		refresh(true, 600e3)
		published.Put("b")
		s.Set(ctx, "seen", published.ToBytes(), 0)
		refresh(true, 600e3)
		local.Put("only here")
		refresh(true, 600e3)
	})
}

func TestRefreshNeverMixesTwoPublications(t *testing.T) {
	s := startServer(t, programs[0])
	old := localFilter(severalPieces, keyRange(0, 1000))
	s.Set(ctx, "seen", old.ToBytes(), 0)
	client := s.hooked()
	f := open(client.do)
	for name, fresh := range map[string]*bloomfilter.BloomFilter{
		"other keys":   localFilter(severalPieces, keyRange(1000, 2000)),
		"more keys":    localFilter(severalPieces, keyRange(0, 1010)),
		"fewer keys":   localFilter(severalPieces, keyRange(0, 990)),
		"another size": localFilter(2*severalPieces, keyRange(0, 1000)),
	} {
		for at := range 12 {
			for _, local := range []*bloomfilter.BloomFilter{new(bloomfilter.BloomFilter), old.Copy(), fresh.Copy()} {
				s.Set(ctx, "seen", old.ToBytes(), 0)
				client.at(at, func() { s.Set(ctx, "seen", fresh.ToBytes(), 0) })
				must(f.Refresh(ctx, local))
				if !local.Equal(old) && !local.Equal(fresh) {
					t.Errorf("%s, published before command %d: %v", name, at, local)
				}
			}
		}
	}
}

func TestAFailedRefreshChangesNothingAndASoundOneKeepsTheFunnel(t *testing.T) {
	s := startServer(t, programs[0])
	s.Set(ctx, "seen", localFilter(severalPieces, keyRange(1000, 2000)).ToBytes(), 0)
	client := s.hooked()
	f := open(client.do)
	old := localFilter(severalPieces, keyRange(0, 1000))
	for at, err := 0, errRefused; err != nil; at++ {
		local := old.Copy()
		client.dieAt(at)
		var changed bool
		changed, err = f.Refresh(ctx, local)
		if changed != (err == nil) || local.Equal(old) != errors.Is(err, errRefused) {
			t.Fatalf("at command %d: changed is %v, with error %v", at, changed, err)
		}
	}

	f = open(s.connect())
	s.Set(ctx, "seen", fixture("funnel_long.bin"), 0)
	longs := must(bloomfilter.FromJavaSerialized(fixture("funnel_long.ser")))
	longs.Clear()
	if !must(f.Refresh(ctx, longs)) || !longs.MightContain(7) {
		t.Error("an int is no longer encoded as a long")
	}
	s.Set(ctx, "seen", fixture("mitz32.bin"), 0)
	wantError(t, errorOf(f.Refresh(ctx, must(bloomfilter.FromLegacyBytes(fixture("legacy.bin"))))), bloomfilter.ErrLegacy)
	wantError(t, errorOf(f.Refresh(ctx, nil)), bloomfilter.ErrInvalidArgument)
}
