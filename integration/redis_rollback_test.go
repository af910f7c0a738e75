package integration

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/bloomfilter/bloomfilter"
)

// restore puts back what dump returned, as a restart from an older file would.
func (s *server) restore(dump map[string]string) {
	s.FlushAll(ctx)
	for key, value := range dump {
		check(s.t, s.Restore(ctx, key, 0, value).Err())
	}
}

func wantRolledBack(t *testing.T, f *bloomfilter.RedisFilter, plain bool) {
	t.Helper()
	for i, err := range everyCall(f, plain) {
		if !errors.Is(err, bloomfilter.ErrRolledBack) || errors.Is(err, bloomfilter.ErrLost) {
			t.Errorf("%v: call %d gave %v", f, i, err)
		}
	}
}

func TestOneHandleNoticesARollbackAndTellsTheOthers(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		for layout, options := range layouts {
			s.FlushAll(ctx)
			writer := create(t, s.connect(), 1000, 1e-6, options...)
			check(t, writer.PutBatch(ctx, keyRange(0, 100), nil))
			idle := open(s.connect())
			older := s.dump()
			must(writer.Put(ctx, "lost"))
			reader := open(s.connect())
			s.restore(older)

			wantHeld(t, idle, keyRange(0, 100)) // it was never told of the lost key
			check(t, s.ConfigSet(ctx, "maxmemory", "1").Err())
			wantError(t, errorOf(reader.MightContain(ctx, "lost")), bloomfilter.ErrRolledBack, "open it again")
			check(t, s.ConfigSet(ctx, "maxmemory", "0").Err())
			for _, key := range keyRange(0, 10) { // in whichever shard
				wantError(t, errorOf(idle.MightContain(ctx, key)), bloomfilter.ErrRolledBack)
			}
			reopened := open(s.connect())
			for _, f := range []*bloomfilter.RedisFilter{writer, reader, idle} {
				wantRolledBack(t, f, layout == "plain")
			}
			wantHeld(t, reopened, keyRange(0, 100))
		}
	})
}

func TestALostPutIsNoticedAfterTheCountHasCaughtUp(t *testing.T) {
	s := startServer(t, programs[0])
	f := create(t, s.connect(), 1000, 1e-6)
	must(f.Put(ctx, "kept"))
	older := s.dump()
	must(f.Put(ctx, "lost"))
	s.restore(older)
	check(t, open(s.connect()).PutBatch(ctx, keyRange(0, 100), nil))
	wantError(t, errorOf(f.MightContain(ctx, "lost")), bloomfilter.ErrRolledBack)
}

func TestAFilterThatIsCreatedAnewFailsItsOldHandles(t *testing.T) {
	s := startServer(t, programs[0])
	for oldLayout, oldOptions := range layouts {
		for _, newOptions := range layouts {
			s.FlushAll(ctx)
			old := create(t, s.connect(), 500, 0.01, oldOptions...)
			s.FlushAll(ctx)
			create(t, s.connect(), 500, 0.01, newOptions...)
			wantRolledBack(t, old, oldLayout == "plain")
		}
	}
}

func TestNoPutGoesToTheShardsOfADeletedDescription(t *testing.T) {
	s := startServer(t, programs[0])
	for _, shards := range []int{1, 2, 5} {
		s.FlushAll(ctx)
		old := make([]*bloomfilter.RedisFilter, 20)
		for i := range old {
			old[i] = create(t, s.connect(), 500, 0.01, bloomfilter.WithShards(3))
		}
		s.Del(ctx, "seen")
		create(t, s.connect(), 500, 0.01, bloomfilter.WithShards(shards))
		for i, f := range old {
			wantError(t, errorOf(f.Put(ctx, i)), bloomfilter.ErrRolledBack)
		}
	}
}

func TestAValueThatJavaSetIsFollowedAndGuarded(t *testing.T) {
	s := startServer(t, programs[0])
	s.Set(ctx, "seen", fixture("mitz64_empty.bin"), 0)
	beforeAnyPut := s.dump()
	reader, writer := open(s.connect()), open(s.connect())
	if must(reader.MightContain(ctx, "a")) || len(s.keys()) != 1 {
		t.Errorf("a lookup was wrong, or made the keys %v", s.keys())
	}
	s.FlushAll(ctx)
	s.Set(ctx, "seen", fixture("mitz32.bin"), 0)
	wantHeld(t, reader, keyRange(0, 600))

	must(writer.Put(ctx, "a"))
	s.Set(ctx, "seen", fixture("mitz64.bin"), 0)
	wantHeld(t, writer, keyRange(0, 600))

	s.restore(beforeAnyPut)
	wantRolledBack(t, writer, true)
	wantRolledBack(t, reader, true)
}

func TestEveryCommandMayBeSentTwice(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		for layout, options := range layouts {
			s.FlushAll(ctx)
			f, created, err := bloomfilter.CreateRedisFilter(ctx, twice(s.connect()), "seen", 1000, 1e-9, options...)
			if err != nil || !created {
				t.Fatalf("%s: created is %v, with error %v", layout, created, err)
			}
			count := 1000
			if layout == "window" || layout == "both" {
				count = 5000 // so that it grows
			}
			added := make([]bool, count+1)
			check(t, f.PutIfAbsentBatch(ctx, append(keyRange(0, count), "key-0"), added))
			for i, isNew := range added {
				if isNew != (i < count) {
					t.Fatalf("%s: added[%d] is %v", layout, i, isNew)
				}
			}
			if layout == "plain" {
				check(t, f.Replace(ctx, localFilter(severalPieces, keyRange(0, 10))))
				check(t, f.Merge(ctx, localFilter(severalPieces, keyRange(10, 20))))
				wantHeld(t, f, keyRange(0, 20))
			}
		}
	})
}

func TestTheRecordsOfSendersThatHaveGoneAreRemoved(t *testing.T) {
	s := startServer(t, programs[0])
	do := s.connect()
	create(t, do, 1000, 0.01)
	state := s.Keys(ctx, "*state").Val()[0]
	for i := range 2000 { // as many processes as came and went long ago
		s.HSet(ctx, state, fmt.Sprintf("%016x", i), "000000000001 1700000000 1")
	}
	const processes = 400
	for i := range processes {
		must(open(do).Put(ctx, i))
	}
	if fields := s.HLen(ctx, state).Val(); fields < processes-10 || fields > processes+10 {
		t.Errorf("the state has %d fields after %d new senders", fields, processes)
	}
}

func TestASendersRecordIsKeptForTenMinutes(t *testing.T) {
	s := startServer(t, programs[0])
	f := create(t, s.connect(), 1000, 0.01)
	state := s.Keys(ctx, "*state").Val()[0]
	record := func(age time.Duration) string { return fmt.Sprintf("000000000001 %d 1", time.Now().Add(-age).Unix()) }
	const recent, old = "0000000000000009", "0000000000000011"
	s.HSet(ctx, state, recent, record(9*time.Minute), old, record(11*time.Minute))
	must(f.Put(ctx, "a"))
	if !s.HExists(ctx, state, recent).Val() || s.HExists(ctx, state, old).Val() {
		t.Errorf("the state has %v", s.HKeys(ctx, state).Val())
	}
}
