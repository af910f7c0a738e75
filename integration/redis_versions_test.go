package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/bloomfilter/bloomfilter"
)

// loadDump loads a golden file of keys, each of which one release wrote.
func (s *server) loadDump(name string) {
	var golden struct {
		Strings map[string][]byte
		Hashes  map[string]map[string]string
	}
	check(s.t, json.Unmarshal(must(os.ReadFile("../testdata/"+name)), &golden))
	s.FlushAll(ctx)
	for key, value := range golden.Strings {
		s.Set(ctx, key, value, 0)
	}
	for key, fields := range golden.Hashes {
		s.HSet(ctx, key, fields)
	}
}

const century = 100 * 365 * 24 * time.Hour

// goldenFilters are those in each dump. They are for 100 keys at 0.001, and hold
// key-0 to key-99. With a window, the first 50 are in the older generation.
var goldenFilters = map[string][]bloomfilter.Option{
	"plain":        nil,
	"shards":       {bloomfilter.WithShards(3)},
	"{app}:shards": {bloomfilter.WithShards(2)},
	"window":       {bloomfilter.WithWindow(century)},
	"both":         {bloomfilter.WithShards(2), bloomfilter.WithWindow(century)},
}

func TestEveryVersionOpensWithEveryKeyAndCarriesOn(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		s.loadDump("redis_layout_v1.json")
		wantHeld(t, open(s.connect()), keyRange(0, 40))

		for _, dump := range []string{"redis_dump_v1.json", "redis_dump_v2.json"} {
			s.loadDump(dump)
			filters := map[string]*bloomfilter.RedisFilter{}
			for name, options := range goldenFilters {
				racers := make([]*bloomfilter.RedisFilter, 6)
				together(len(racers), func(i int) {
					if i%2 == 0 {
						racers[i] = must(bloomfilter.OpenRedisFilter(ctx, s.connect(), name))
						return
					}
					f, created, err := bloomfilter.CreateRedisFilter(ctx, s.connect(), name, 100, 0.001, options...)
					if err != nil || created {
						t.Errorf("%s in %s: created is %v, with error %v", name, dump, created, err)
					}
					racers[i] = f
				})
				for _, f := range racers {
					wantHeld(t, f, keyRange(0, 100))
				}
				filters[name] = racers[0]
			}
			if old := s.Keys(ctx, "*/*").Val(); len(old) > 0 {
				t.Errorf("%v is left of version 1", old)
			}
			for _, name := range []string{"window", "both"} {
				check(t, filters[name].PutBatch(ctx, keyRange(100, 2000), nil))
			}
			s.moveClocks(century)
			for _, name := range []string{"window", "both"} {
				wantHeld(t, filters[name], keyRange(50, 2000))
				if held, rate := countHeld(t, filters[name], keyRange(0, 50)), must(filters[name].Stats(ctx)).EstimatedFPP; held > 1 || rate > 0.002 {
					t.Errorf("%s in %s: %d old keys are held, at a rate of %v", name, dump, held, rate)
				}
			}
		}
	})
}

func TestAMigrationThatDiesIsFinishedOrDeleted(t *testing.T) {
	s := startServer(t, programs[0])
	do, dying := s.connect(), s.hooked()
	for name := range goldenFilters {
		for at, err := 0, errRefused; err != nil; at++ {
			s.loadDump("redis_dump_v1.json")
			dying.dieAt(at)
			_, err = bloomfilter.OpenRedisFilter(ctx, dying.do, name)
			halfway := s.dump()
			wantHeld(t, must(bloomfilter.OpenRedisFilter(ctx, do, name)), keyRange(0, 100))
			s.restore(halfway)
			for name := range goldenFilters {
				check(t, bloomfilter.DeleteRedisFilter(ctx, do, name))
			}
			s.wantEmpty("deleting")
		}
	}
}

func TestADamagedVersion1FilterIsLostUntilItIsDeleted(t *testing.T) {
	s := startServer(t, programs[0])
	do := s.connect()
	for key, name := range map[string]string{"{shards:1}:1/3": "shards", "{both}:0/2:clock": "both", "{window}:0/1:a": "window"} {
		s.loadDump("redis_dump_v1.json")
		if s.Del(ctx, key).Val() != 1 {
			t.Fatalf("the dump has no %s", key)
		}
		wantError(t, errorOf(bloomfilter.OpenRedisFilter(ctx, do, name)), bloomfilter.ErrLost)
		for name := range goldenFilters {
			check(t, bloomfilter.DeleteRedisFilter(ctx, do, name))
		}
		s.wantEmpty("deleting without " + key)
	}

	s.loadDump("redis_dump_v1.json")
	s.Set(ctx, "shards", strings.Replace(s.Get(ctx, "shards").Val(), "true", "false", 1), 0)
	_, created, err := bloomfilter.CreateRedisFilter(ctx, do, "shards", 100, 0.001, goldenFilters["shards"]...)
	if err != nil || !created || len(s.Keys(ctx, "{shards*").Val()) > 0 {
		t.Errorf("an unfinished filter: created is %v, with error %v and keys %v", created, err, s.keys())
	}
}

func TestADamagedVersion1FilterIsMended(t *testing.T) {
	s := startServer(t, programs[0])
	for key, c := range map[string]struct {
		name string
		kept int
	}{"{shards:1}:1/3": {"shards", 55}, "{both}:0/2:clock": {"both", 100}, "{window}:0/1:a": {"window", 50}} {
		s.loadDump("redis_dump_v1.json")
		s.Del(ctx, key)
		damaged := s.contents()
		wantError(t, errorOf(bloomfilter.OpenRedisFilter(ctx, s.connect(), c.name)), bloomfilter.ErrLost)
		s.wantContents(damaged)
		f, created, err := bloomfilter.CreateRedisFilter(ctx, s.connect(), c.name, 100, 0.001, goldenFilters[c.name]...)
		check(t, err)
		if held := countHeld(t, f, keyRange(0, 100)); !created || held < c.kept {
			t.Errorf("without %s: created is %v, and %d keys are held", key, created, held)
		}
	}
}

// contents is dump without the order of a hash's fields.
func (s *server) contents() map[string]string {
	all := map[string]string{}
	for _, key := range s.keys() {
		all[key] = s.Get(ctx, key).Val() + fmt.Sprint(s.HGetAll(ctx, key).Val())
	}
	return all
}

func (s *server) wantContents(want map[string]string) {
	s.t.Helper()
	if got := s.contents(); !maps.Equal(got, want) {
		s.t.Fatalf("Redis has changed: its keys are %v", slices.Sorted(maps.Keys(got)))
	}
}

func TestAMigrationOnAFullServerFinishesOrChangesNothing(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		client := s.hooked()
		outcomes := map[bool]int{}
		for at := range 16 { // the command before which the server fills up
			check(t, s.ConfigSet(ctx, "maxmemory", "0").Err())
			s.loadDump("redis_dump_v1.json")
			before := s.contents()
			client.at(at, func() { s.ConfigSet(ctx, "maxmemory", "1") })
			f, err := bloomfilter.OpenRedisFilter(ctx, client.do, "both")
			client.before(nil)
			outcomes[err == nil]++
			if err == nil {
				wantHeld(t, f, keyRange(0, 100))
				continue
			}
			wantError(t, err, bloomfilter.ErrTooLarge, "maxmemory")
			s.wantContents(before)
		}
		if len(outcomes) != 2 {
			t.Errorf("outcomes: %v", outcomes)
		}
	})
}

func TestAMigrationThatTheACLWouldStopChangesNothing(t *testing.T) {
	s := startServer(t, programs[0])
	s.loadDump("redis_dump_v1.json")
	before := s.contents()
	for _, rule := range [][]any{{"~*", "-rename"}, {"~*", "-hset"}, {"~*", "-set"}, {"~shards*"}} {
		check(t, s.Do(ctx, append([]any{"ACL", "SETUSER", "app", "reset", "on", ">secret", "+@all"}, rule...)...).Err())
		do := dialGoRedis(t, &redis.Options{Addr: s.address, Username: "app", Password: "secret"})
		if errorOf(bloomfilter.OpenRedisFilter(ctx, do, "shards")) == nil {
			t.Errorf("it opens under %v", rule)
		}
		s.wantContents(before)
	}
}
