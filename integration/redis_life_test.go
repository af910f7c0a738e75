package integration

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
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

func TestMiniredisRotatesAWindowBySetTime(t *testing.T) {
	mini := miniredis.RunT(t)
	f := create(t, dialGoRedis(t, &redis.Options{Addr: mini.Addr()}), 100, 1e-6, layouts["window"]...)
	must(f.Put(ctx, "key-0"))
	mini.FastForward(3 * time.Hour)
	wantHeld(t, f, keyRange(0, 1))
	mini.SetTime(time.Now().Add(3 * time.Hour))
	if must(f.MightContain(ctx, "key-0")) {
		t.Error("the key is still held")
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
			if ok && s.info("cmdstat_"+command) == "" && !slices.Contains(clientsOwnCommands, command) {
				t.Errorf("nothing needs %s", word)
			}
		}
	})
}

var clientsOwnCommands = []string{"select", "ping", "asking", "readonly", "command", "client|tracking", "cluster|slots", "cluster|shards"}

func TestTheGuidesACLRulesLetClientsConnectAsTheyCome(t *testing.T) {
	single := startServer(t, programs[0])
	nodes, _ := startCluster(t)
	for _, s := range append(nodes, single) {
		check(t, s.Do(ctx, guidesRule("app")...).Err())
		check(t, s.Do(ctx, guidesRule("reader")...).Err())
	}
	dial := func(user string) map[string]bloomfilter.RedisDo {
		withRueidis := func(address string, database int) bloomfilter.RedisDo {
			client := must(rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{address}, Username: user, Password: "secret", SelectDB: database}))
			t.Cleanup(client.Close)
			return rueidisDo(client)
		}
		seeds := []string{nodes[0].address}
		return map[string]bloomfilter.RedisDo{
			"go-redis":           dialGoRedis(t, &redis.Options{Addr: single.address, Username: user, Password: "secret", DB: 2}),
			"rueidis":            withRueidis(single.address, 3),
			"go-redis cluster":   goRedis(dialCluster(t, &redis.ClusterOptions{Addrs: seeds, Username: user, Password: "secret"})),
			"go-redis read-only": goRedis(dialCluster(t, &redis.ClusterOptions{Addrs: seeds, Username: user, Password: "secret", ReadOnly: true})),
			"rueidis cluster":    withRueidis(nodes[0].address, 0),
		}
	}
	readers := dial("reader")
	for client, do := range dial("app") {
		t.Run(client, func(t *testing.T) {
			exercise(t, do, "app:seen", layouts["both"])
			f, _, err := bloomfilter.CreateRedisFilter(ctx, do, "app:"+client, 100, 0.01)
			check(t, err)
			must(f.Put(ctx, "key-0"))
			wantHeld(t, must(bloomfilter.OpenRedisFilter(ctx, readers[client], "app:"+client)), keyRange(0, 1))
		})
	}
	for _, s := range append(nodes, single) {
		for _, denial := range must(s.ACLLog(ctx, 100).Result()) {
			if !strings.HasPrefix(denial.Object, "client") { // such as SETINFO, which clients can do without
				t.Errorf("%s was denied %s", denial.Username, denial.Object)
			}
		}
	}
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
