package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/bloomfilter/bloomfilter"
)

func newRing(t *testing.T, nodes []*server) *redis.Ring {
	addresses := map[string]string{}
	for i, node := range nodes {
		addresses[fmt.Sprint("node", i)] = node.address
	}
	ring := redis.NewRing(&redis.RingOptions{Addrs: addresses})
	t.Cleanup(func() { ring.Close() })
	return ring
}

func startServers(t *testing.T, count int) (nodes []*server) {
	for range count {
		nodes = append(nodes, startServer(t, programs[0]))
	}
	return nodes
}

func TestARingWorksWithAnyName(t *testing.T) {
	nodes := startServers(t, 3)
	ring := newRing(t, nodes)
	for _, name := range append(keyRange(0, 8), "{app}:seen", "a{b", "a{}b") {
		for _, options := range layouts {
			exercise(t, goRedis(ring), name, options)
		}
		check(t, ring.Set(ctx, name, fixture("mitz64.bin"), 0).Err())
		published := must(bloomfilter.OpenRedisFilter(ctx, goRedis(ring), name))
		must(published.Put(ctx, "key-600"))
		wantHeld(t, published, keyRange(0, 601))
		check(t, bloomfilter.DeleteRedisFilter(ctx, goRedis(ring), name))
		for _, node := range nodes {
			node.wantEmpty(name)
		}
	}
}

func TestARingMigratesAFilterWholeOrNotAtAll(t *testing.T) {
	nodes := startServers(t, 6)
	ring := newRing(t, nodes)
	single := startServer(t, programs[0])
	single.loadDump("redis_dump_v1.json")
	for key, value := range single.dump() {
		check(t, ring.Restore(ctx, key, 0, value).Err())
	}
	refused := 0
	for name := range goldenFilters {
		var before []map[string]string
		for _, node := range nodes {
			before = append(before, node.contents())
		}
		f, err := bloomfilter.OpenRedisFilter(ctx, goRedis(ring), name)
		if err == nil || name != "shards" && name != "both" { // the others have all their keys on one server
			check(t, err)
			wantHeld(t, f, keyRange(0, 100))
		} else {
			refused++
			wantError(t, err, bloomfilter.ErrIncompatible, "ring")
			_, _, err = bloomfilter.CreateRedisFilter(ctx, goRedis(ring), name, 100, 0.001, goldenFilters[name]...)
			wantError(t, err, bloomfilter.ErrIncompatible, "ring")
			for i, node := range nodes {
				node.wantContents(before[i])
			}
		}
		check(t, bloomfilter.DeleteRedisFilter(ctx, goRedis(ring), name))
	}
	for _, node := range nodes {
		node.wantEmpty("deleting")
	}
	if refused == 0 {
		t.Error("no filter had shards on the wrong server, so this tests too little")
	}
}

// counted counts the commands that a client is asked to send.
func counted(do bloomfilter.RedisDo) (bloomfilter.RedisDo, *atomic.Int32) {
	count := new(atomic.Int32)
	return func(ctx context.Context, args ...any) (any, error) {
		count.Add(1)
		return do(ctx, args...)
	}, count
}

func TestEveryClientsRefusalsAreNotTriedAgain(t *testing.T) {
	s := startServer(t, programs[0], "--rename-command", "EVALSHA", "")
	for client, dial := range dialers {
		do, count := counted(dial(t, s.address))
		if err := createError(do, 100); count.Load() != 1 || !strings.Contains(fmt.Sprint(err), "unknown command") {
			t.Errorf("%s sent %d commands, and got %v", client, count.Load(), err)
		}
	}
	nodes, _ := startCluster(t)
	other := nodes[(nodes[0].ClusterKeySlot(ctx, "seen").Val()*3/16384+1)%3]
	for _, client := range []string{"go-redis", "redigo"} {
		do, count := counted(dialers[client](t, other.address))
		if err := createError(do, 100); count.Load() != 3 || !strings.Contains(fmt.Sprint(err), "cluster client") {
			t.Errorf("%s sent %d commands, and got %v", client, count.Load(), err)
		}
	}
}

func TestAServerWithTooManyClientsIsTriedAgain(t *testing.T) {
	s := startServer(t, programs[0])
	for _, client := range []string{"go-redis", "redigo"} {
		check(t, s.ConfigSet(ctx, "maxclients", "1").Err())
		time.AfterFunc(300*time.Millisecond, func() { s.ConfigSet(ctx, "maxclients", "100") })
		check(t, createError(dialers[client](t, s.address), 100))
	}
}

func TestALookupStaysSmallAfterManyConcurrentWrites(t *testing.T) {
	s := startServer(t, programs[0])
	f := create(t, s.connect(), 1e6, 0.01)
	together(2000, func(g int) {
		size := 2 + g%10/9*100
		if err := f.PutBatch(ctx, keyRange(200*g, 200*g+size), nil); err != nil {
			t.Error(err)
		}
	})
	must(f.MightContain(ctx, "a")) // which loads the script
	s.ConfigResetStat(ctx)
	must(f.MightContain(ctx, "a"))
	if size := s.infoNumber("total_net_input_bytes"); size > 2000 {
		t.Errorf("a lookup takes %d bytes", size)
	}
}

func TestAFrozenServerHoldsACallNoLongerThanItsDeadline(t *testing.T) {
	s := startServer(t, programs[0])
	f := create(t, dialGoRedis(t, &redis.Options{Addr: s.address, ContextTimeoutEnabled: true, ReadTimeout: time.Hour}), 100, 0.01)
	check(t, s.process.Process.Signal(syscall.SIGSTOP))
	soon, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	wantError(t, errorOf(f.Put(soon, "a")), context.DeadlineExceeded)
}

func TestAReplicaNeverAnswers(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		create(t, s.connect(), 100, 0.01)
		check(t, s.Do(ctx, "ACL", "SETUSER", "safe", "on", ">secret", "~*", "+@all", "-@dangerous").Err())
		check(t, s.Do(ctx, slices.Concat(guidesRule("reader"), []any{"~seen*"})...).Err())
		var dos []bloomfilter.RedisDo
		var filters []*bloomfilter.RedisFilter
		for _, user := range []string{"safe", "reader"} {
			dos = append(dos, dialGoRedis(t, &redis.Options{Addr: s.address, Username: user, Password: "secret", MaxRetries: -1}))
			filters = append(filters, open(withoutRetries(dos[len(dos)-1])))
		}
		check(t, s.Do(ctx, "REPLICAOF", "127.0.0.1", freePort()).Err())
		for i, f := range filters {
			for _, err := range []error{
				errorOf(f.MightContain(ctx, "a")), errorOf(f.Snapshot(ctx)), errorOf(bloomfilter.OpenRedisFilter(ctx, withoutRetries(dos[i]), "seen:absent")),
			} {
				wantError(t, err, errRefused)
			}
		}
	})
}

// withoutRetries turns READONLY into an error that is not tried again.
func withoutRetries(do bloomfilter.RedisDo) bloomfilter.RedisDo {
	return func(ctx context.Context, args ...any) (any, error) {
		reply, err := do(ctx, args...)
		if strings.Contains(fmt.Sprint(err), "READONLY") {
			return nil, errRefused
		}
		return reply, err
	}
}

func TestARingThatKeepsItsNodesGivesAnErrorWhileOneIsDown(t *testing.T) {
	nodes := startServers(t, 2)
	ring := redis.NewRing(&redis.RingOptions{
		Addrs:              map[string]string{"a": nodes[0].address, "b": nodes[1].address},
		HeartbeatFn:        func(context.Context, *redis.Client) bool { return true },
		HeartbeatFrequency: time.Millisecond,
	})
	defer ring.Close()
	f := create(t, goRedis(ring), 100, 0.01)
	owner := slices.IndexFunc(nodes, func(node *server) bool { return len(node.keys()) > 0 })
	nodes[owner].kill()
	soon, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	wantError(t, errorOf(f.Put(soon, "a")), context.DeadlineExceeded)
	nodes[1-owner].wantEmpty("the other node went down")
}
