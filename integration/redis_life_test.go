package integration

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/bloomfilter/bloomfilter"
)

func (s *server) wantEmpty(after string) {
	s.t.Helper()
	if keys := s.keys(); len(keys) > 0 {
		s.t.Fatalf("%s: %v is left", after, keys)
	}
}

// exercise makes every call that a filter of one kind has, and checks the answers.
func exercise(t *testing.T, do bloomfilter.RedisDo, name string, options []bloomfilter.Option) {
	t.Helper()
	f, created, err := bloomfilter.CreateRedisFilter(ctx, do, name, 100, 1e-6, options...)
	check(t, err)
	if !created || !must(f.Put(ctx, "a")) || must(f.PutIfAbsent(ctx, "a")) || must(f.MightContain(ctx, "b")) {
		t.Error("wrong answer")
	}
	check(t, f.PutBatch(ctx, keyRange(0, 300), nil))
	wantHeld(t, must(bloomfilter.OpenRedisFilter(ctx, do, name)), keyRange(0, 300))
	if must(f.Stats(ctx)).ApproximateCount < 250 {
		t.Errorf("got %+v", must(f.Stats(ctx)))
	}
	check(t, f.Expire(ctx, time.Hour))
	if options == nil {
		check(t, f.Replace(ctx, localFilter(severalPieces, keyRange(0, 10))))
		check(t, f.Merge(ctx, localFilter(severalPieces, keyRange(10, 20))))
		if !must(f.Snapshot(ctx)).Equal(localFilter(severalPieces, keyRange(0, 20))) {
			t.Error("wrong snapshot")
		}
	}
	check(t, bloomfilter.DeleteRedisFilter(ctx, do, name))
	check(t, bloomfilter.DeleteRedisFilter(ctx, do, name))
}

func TestMiniredisRunsEveryCall(t *testing.T) {
	mini := miniredis.RunT(t)
	for _, options := range layouts {
		exercise(t, dialGoRedis(t, &redis.Options{Addr: mini.Addr()}), "seen", options)
		if keys := mini.Keys(); len(keys) > 0 {
			t.Errorf("%v is left", keys)
		}
	}
}

// guidesRule returns the arguments of one of the guide's ACL rules.
func guidesRule(user string) (command []any) {
	rule := regexp.MustCompile(`(?s)ACL SETUSER ` + user + ` .*?\n(\n|` + "```)").Find(must(os.ReadFile("../docs/redis.md")))
	for word := range strings.FieldsSeq(strings.TrimSuffix(string(rule), "```")) {
		command = append(command, word)
	}
	return command
}

func TestTheGuidesACLRulesAreEnoughAndNoWordIsSpare(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		check(t, s.Do(ctx, guidesRule("app")...).Err())
		check(t, s.Do(ctx, guidesRule("reader")...).Err())
		s.ConfigResetStat(ctx)
		do := dialGoRedis(t, &redis.Options{Addr: s.address, Username: "app", Password: "secret"})
		for _, options := range layouts {
			exercise(t, do, "app:seen", options)
		}
		s.wantEmpty("deleting")

		f, _, err := bloomfilter.CreateRedisFilter(ctx, do, "app:seen", 1000, 0.01)
		check(t, err)
		for i := range 2 { // the second sender removes the record of the first
			s.HSet(ctx, s.Keys(ctx, "*state").Val()[0], "0123456789abcdef", "000000000001 1 1")
			must(must(bloomfilter.OpenRedisFilter(ctx, do, "app:seen")).Put(ctx, i))
		}
		check(t, f.Expire(ctx, time.Hour))
		readOnly := dialGoRedis(t, &redis.Options{Addr: s.address, Username: "reader", Password: "secret"})
		reader := must(bloomfilter.OpenRedisFilter(ctx, readOnly, "app:seen"))
		if !must(reader.MightContain(ctx, 1)) || !must(reader.Snapshot(ctx)).MightContain(1) || errorOf(reader.Put(ctx, "a")) == nil {
			t.Error("the reader cannot read, or can write")
		}
		for _, word := range guidesRule("app") {
			command, ok := strings.CutPrefix(word.(string), "+")
			if ok && s.info("cmdstat_"+command) == "" {
				t.Errorf("nothing needs %s", word)
			}
		}
	})
}

func TestDeletingClearsWhateverIsLeftOfAFilter(t *testing.T) {
	s := startServer(t, programs[0])
	do := s.connect()
	for layout, options := range layouts {
		f := create(t, do, 100, 0.01, options...)
		check(t, f.PutBatch(ctx, keyRange(0, 1000), nil))
		s.moveClocks(time.Hour)
		check(t, f.PutBatch(ctx, keyRange(1000, 2000), nil))
		whole := s.dump()
		for key := range whole {
			s.restore(whole)
			s.Del(ctx, key)
			check(t, bloomfilter.DeleteRedisFilter(ctx, do, "seen"))
			s.wantEmpty(layout + " without " + key)
		}
		wantError(t, errorOf(f.Stats(ctx)), bloomfilter.ErrLost)
	}
	create(t, do, 1000, 0.01, bloomfilter.WithShards(40))
	s.Del(ctx, "seen")
	wantError(t, createError(do, 1000, bloomfilter.WithShards(40)), bloomfilter.ErrLost, "DeleteRedisFilter")
	check(t, bloomfilter.DeleteRedisFilter(ctx, do, "seen"))
	s.wantEmpty("40 shards")
}

func TestACreationThatDiesIsFinishedOrDeleted(t *testing.T) {
	s := startServer(t, programs[0])
	do, dying := s.connect(), s.hooked()
	for layout, options := range layouts {
		for at, err := 0, errRefused; err != nil; at++ {
			dying.dieAt(at)
			err = createError(dying.do, 500, options...)
			halfway := s.dump()
			if !must(create(t, do, 500, 0.01, options...).Put(ctx, "a")) {
				t.Fatalf("%s at command %d: it is not empty", layout, at)
			}
			s.restore(halfway)
			if strings.Contains(s.Get(ctx, "seen").Val(), "creating") {
				wantError(t, createError(do, 5000, options...), bloomfilter.ErrIncompatible, "DeleteRedisFilter")
			}
			check(t, bloomfilter.DeleteRedisFilter(ctx, do, "seen"))
			s.wantEmpty(layout)
		}
	}
}

func TestExpiryCoversEveryKeyAndThoseMadeLater(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		wantAllToExpire := func(layout string, in time.Duration) {
			t.Helper()
			for _, key := range s.keys() {
				if left := s.PTTL(ctx, key).Val(); left < in-time.Minute || left > in+time.Second {
					t.Errorf("%s: %s expires in %v, want %v", layout, key, left, in)
				}
			}
		}
		for layout, options := range layouts {
			f := create(t, s.connect(), 100, 0.01, options...)
			wantError(t, f.Expire(ctx, 0), bloomfilter.ErrInvalidArgument)
			check(t, f.Expire(ctx, 5*time.Hour))
			other := open(s.connect())
			check(t, other.PutBatch(ctx, keyRange(0, 1000), nil))
			s.moveClocks(time.Hour)
			check(t, other.PutBatch(ctx, keyRange(1000, 2000), nil))
			if layout == "plain" {
				check(t, other.Replace(ctx, localFilter(severalPieces, nil)))
			}
			wantAllToExpire(layout, 5*time.Hour)
			s.moveClocks(time.Hour) // so that some layers are stored but no longer count
			check(t, f.Expire(ctx, 200*time.Millisecond))
			eventually(t, "every key to expire", func() bool { return len(s.keys()) == 0 })
		}

		s.Set(ctx, "seen", fixture("mitz64.bin"), time.Hour)
		f := open(s.connect())
		must(f.Put(ctx, "a"))
		wantAllToExpire("set with an expiry", time.Hour)
		s.Set(ctx, "seen", fixture("mitz64.bin"), 3*time.Hour)
		must(f.Put(ctx, "a"))
		wantAllToExpire("set again", 3*time.Hour)
	})
}

func TestWhatCannotFitIsRefusedBeforehand(t *testing.T) {
	for _, policy := range []string{"noeviction", "allkeys-lru"} {
		onEachServer(t, func(t *testing.T, s *server) {
			do := s.connect()
			for _, options := range layouts {
				wantError(t, createError(do, 40e6, options...), bloomfilter.ErrTooLarge, "maxmemory")
				s.wantEmpty("a refused creation")
			}
			f := create(t, do, 13e6, 0.01)
			check(t, f.PutBatch(ctx, keyRange(0, 100), nil))
			wantError(t, f.Replace(ctx, localFilter(13e6, nil)), bloomfilter.ErrTooLarge, "maxmemory")
			wantHeld(t, f, keyRange(0, 100))
			check(t, f.Replace(ctx, localFilter(1e6, nil)))
		}, "--maxmemory", "32mb", "--maxmemory-policy", policy)
	}
}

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
