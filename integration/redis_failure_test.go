package integration

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/bloomfilter/bloomfilter"
)

// everyCall returns the error of each call, with enough keys to reach every shard.
func everyCall(f *bloomfilter.RedisFilter, plain bool) []error {
	keys := keyRange(0, 50)
	results := make([]bool, len(keys))
	errs := []error{
		f.PutBatch(ctx, keys, nil), f.PutIfAbsentBatch(ctx, keys, results), f.MightContainBatch(ctx, keys, results), errorOf(f.Stats(ctx)),
	}
	if plain {
		errs = append(errs, errorOf(f.Put(ctx, "a")), errorOf(f.PutIfAbsent(ctx, "a")), errorOf(f.MightContain(ctx, "a")),
			errorOf(f.Snapshot(ctx)), f.Merge(ctx, localFilter(500, nil)), f.Expire(ctx, time.Hour))
	}
	return errs
}

func TestAnyLossIsErrLostAndChangesNothing(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		do := s.connect()
		for name, damage := range map[string]func(key string){
			"deleted":  func(key string) { s.Del(ctx, key) },
			"cut":      func(key string) { v := s.Get(ctx, key).Val() + "."; s.Set(ctx, key, v[:max(0, len(v)-9)], 0) },
			"extended": func(key string) { s.Set(ctx, key, s.Get(ctx, key).Val()+"\x00", 0) },
			"emptied":  func(key string) { s.Set(ctx, key, "", 0) },
			"text":     func(key string) { s.Set(ctx, key, "something else", 0) },
			"a list":   func(key string) { s.Del(ctx, key); s.LPush(ctx, key, "x") },
			"flushed":  func(string) { s.FlushAll(ctx) },
		} {
			for layout, options := range layouts {
				s.FlushAll(ctx)
				check(t, create(t, do, 500, 0.01, options...).PutBatch(ctx, keyRange(0, 50), nil))
				whole := s.dump()
				for key := range whole {
					if layout == "plain" && key != "seen" && name == "deleted" {
						continue // the value is whole, so that is a rollback
					}
					s.restore(whole)
					f := open(do)
					damage(key)
					damaged := s.dump()
					errs := append(everyCall(f, layout == "plain"), errorOf(bloomfilter.OpenRedisFilter(ctx, do, "seen")))
					if name != "deleted" && name != "flushed" { // which it would mend
						errs = append(errs, createError(do, 500, options...))
					}
					for i, err := range errs {
						if !errors.Is(err, bloomfilter.ErrLost) {
							t.Errorf("%s, %s %s: call %d gave %v", layout, key, name, i, err)
						}
					}
					if !maps.Equal(s.dump(), damaged) {
						t.Errorf("%s, %s %s: a call changed Redis", layout, key, name)
					}
					check(t, bloomfilter.DeleteRedisFilter(ctx, do, "seen"))
					s.wantEmpty(name)
				}
			}
		}
	})
}

func (s *server) dump() map[string]string {
	all := map[string]string{}
	for _, key := range s.keys() {
		all[key] = s.Dump(ctx, key).Val()
	}
	return all
}

func TestEvictionIsErrLostUntilTheFilterIsCreatedAgain(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		f := create(t, s.connect(), 1e6, 0.01)
		must(f.Put(ctx, "a"))
		for i := 0; s.Exists(ctx, "seen").Val() == 1; i++ {
			s.Set(ctx, fmt.Sprint(i), make([]byte, 100<<10), 0)
		}
		for _, err := range everyCall(f, true) {
			wantError(t, err, bloomfilter.ErrLost)
		}
		s.FlushAll(ctx)
		if _, _, err := bloomfilter.CreateRedisFilter(ctx, s.connect(), "seen", 50e6, 0.01); err == nil || len(s.keys()) > 0 {
			t.Errorf("a filter larger than maxmemory: error %v, keys %v", err, s.keys())
		}
		f, created, err := bloomfilter.CreateRedisFilter(ctx, s.connect(), "seen", 1000, 0.01)
		if check(t, err); !created || !must(f.Put(ctx, "a")) {
			t.Error("the new filter is not empty")
		}
	}, "--maxmemory", "12mb", "--maxmemory-policy", "allkeys-random")
}

func TestAFullServerRefusesPutsAndStillAnswers(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		f := create(t, s.connect(), 500, 0.01, layouts["window"]...)
		must(f.Put(ctx, "a"))
		s.moveClocks(time.Hour)
		check(t, s.ConfigSet(ctx, "maxmemory", "1").Err())
		if added, err := f.Put(ctx, "b"); added || err == nil || !strings.Contains(err.Error(), "OOM") {
			t.Errorf("got %v, %v", added, err)
		}
		if !must(f.MightContain(ctx, "a")) || must(f.MightContain(ctx, "b")) {
			t.Error("wrong answer")
		}
	})
}

func TestAKilledServerGivesErrorsAndThenItsKeys(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		f := create(t, s.connect(), 2e6, 0.01, layouts["both"]...)
		check(t, f.PutBatch(ctx, keyRange(0, 500), nil))
		s.moveClocks(time.Hour)
		check(t, f.PutBatch(ctx, keyRange(500, 1000), nil))
		s.kill()
		soon, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		defer cancel()
		wantError(t, errorOf(f.Put(soon, "a")), context.DeadlineExceeded)
		s.start()
		eventually(t, "the client to reconnect", func() bool { return errorOf(f.Stats(ctx)) == nil })
		wantHeld(t, f, keyRange(0, 1000))
	}, "--appendonly", "yes", "--appendfsync", "always")
}

func TestTheLibraryGivesUpOnAServerThatStaysDown(t *testing.T) {
	t.Parallel()
	s := startServer(t, programs[0])
	f := create(t, dialers["redigo"](t, s.address), 100, 0.01)
	s.kill()
	wantError(t, errorOf(f.Put(ctx, "a")), syscall.ECONNREFUSED)
}

func TestKeysThatWereAnsweredKeepTheirAnswersWhenTheRestFail(t *testing.T) {
	s := startServer(t, programs[0])
	client := s.hooked()
	f := create(t, client.do, 100000, 1e-9) // whose keys take several commands to a group
	keys := keyRange(0, 3000)
	added := make([]bool, len(keys))
	client.dieAt(3)
	wantError(t, f.PutIfAbsentBatch(ctx, keys[:1000], added), errRefused)
	client.before(func(n int) error {
		time.Sleep(time.Millisecond) // so that groups fill up
		if n%3 == 2 {
			return errRefused
		}
		return nil
	})
	together(2000, func(i int) { added[1000+i], _ = f.Put(ctx, keys[1000+i]) })

	stored := make([]bool, len(keys))
	check(t, open(s.connect()).MightContainBatch(ctx, keys, stored))
	if !slices.Equal(added, stored) || !added[0] || !slices.Contains(added[1000:], true) || !slices.Contains(added[1000:], false) {
		t.Error("the keys that were called new are not those that are stored")
	}
}

func TestAPanicInTheClientIsEachCallersError(t *testing.T) {
	s := startServer(t, programs[0])
	client := s.hooked()
	f := create(t, client.do, 1000, 0.01, layouts["shards"]...)
	client.before(func(int) error {
		time.Sleep(time.Millisecond)
		panic("a bug in the client")
	})
	together(100, func(i int) {
		for _, err := range []error{errorOf(f.Put(ctx, i)), f.PutBatch(ctx, []int{i}, nil)} {
			if !strings.Contains(fmt.Sprint(err), "a bug in the client") {
				t.Errorf("got %v", err)
			}
		}
	})
	client.before(nil)
	must(f.Put(ctx, "a"))
}

func waitForReplica(client *redis.Client) bloomfilter.RedisDo {
	return func(ctx context.Context, args ...any) (any, error) {
		pipe := client.Pipeline() // WAIT must use the same connection
		reply := pipe.Do(ctx, args...)
		replicas := pipe.Do(ctx, "WAIT", 1, 500)
		if _, err := pipe.Exec(ctx); err != nil {
			return nil, err
		}
		if replicas.Val() == int64(0) {
			return nil, errors.New("ERR no replica has the write") // the library does not retry an ERR
		}
		return reply.Result()
	}
}

func TestWaitingForAReplicaSurvivesASuddenFailover(t *testing.T) {
	s := startServer(t, programs[0])
	replica := startReplica(t, s)
	eventually(t, "the replica to acknowledge", func() bool {
		return s.Set(ctx, "a", "", 0).Err() == nil && s.Wait(ctx, 1, 10*time.Millisecond).Val() == 1
	})
	f := create(t, waitForReplica(s.Client), 1000, 1e-6)
	check(t, f.PutBatch(ctx, keyRange(0, 500), nil))
	replica.promote()
	wantHeld(t, open(replica.connect()), keyRange(0, 500))
	if _, err := f.Put(ctx, "a"); err == nil {
		t.Error("a put that no replica has is acknowledged")
	}
}

func TestACallThatTimesOutFailsNoOther(t *testing.T) {
	s := startServer(t, programs[0])
	for client, do := range s.clients() {
		f := create(t, do, 10000, 1e-6)
		check(t, s.ClientPause(ctx, 300*time.Millisecond).Err())
		together(40, func(g int) {
			ctx, cancel := context.WithTimeout(ctx, []time.Duration{time.Minute, 20 * time.Millisecond}[g%2])
			defer cancel()
			if added, err := f.Put(ctx, fmt.Sprint(client, g)); added != (err == nil) || g%2 == 0 && err != nil || err != nil && !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("%s, call %d: got %v, %v", client, g, added, err)
			}
		})
	}
}

// runChild prints each key that it was the first to put. Asked to upload, it
// does that halfway, and waits to be killed.
func runChild(task, address string) {
	do := goRedis(redis.NewClient(&redis.Options{Addr: address}))
	f, _, err := bloomfilter.CreateRedisFilter(ctx, do, "seen", 1e6, 1e-6)
	if err != nil {
		panic(err)
	}
	if task == "upload" {
		client := &hookedClient{send: do}
		publisher := open(client.do)
		client.at(8, func() {
			fmt.Println("halfway")
			time.Sleep(time.Minute)
		})
		publisher.Replace(ctx, localFilter(2e6, nil))
	}
	for _, key := range keyRange(0, 3000) {
		if must(f.Put(ctx, key)) {
			fmt.Println(key)
		}
	}
}

func TestProcessesShareKeysAndMayBeKilled(t *testing.T) {
	s, tasks := startServer(t, programs[0]), []string{"put", "put", "put", "killed", "upload"}
	lines := make([][]string, len(tasks))
	together(len(tasks), func(i int) {
		child := exec.Command(os.Args[0], s.address)
		child.Env = append(os.Environ(), childEnv+"="+tasks[i])
		out := bufio.NewScanner(must(child.StdoutPipe()))
		must(0, child.Start())
		for out.Scan() {
			if lines[i] = append(lines[i], out.Text()); tasks[i] != "put" {
				child.Process.Kill()
			}
		}
		if err := child.Wait(); err != nil && tasks[i] == "put" {
			t.Error(err)
		}
	})
	winners := map[string]int{}
	for _, keys := range lines[:4] {
		for _, key := range keys {
			if winners[key]++; winners[key] > 1 {
				t.Errorf("two processes were first to put %s", key)
			}
		}
	}
	if len(winners) < 2999 { // the killed one may have won a key and not said so
		t.Errorf("%d keys were won", len(winners))
	}
	wantHeld(t, create(t, s.connect(), 1e6, 1e-6), keyRange(0, 3000))
	if left := s.Keys(ctx, "*upload*").Val(); len(left) != 2 || s.TTL(ctx, left[0]).Val() <= 0 || s.TTL(ctx, left[1]).Val() <= 0 {
		t.Errorf("the killed upload left %v, which must expire", left)
	}
	check(t, bloomfilter.DeleteRedisFilter(ctx, s.connect(), "seen"))
	s.wantEmpty("deleting")
}
