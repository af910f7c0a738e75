package integration

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// A topology is some servers, a way to connect to them, and the faults that only it has.
type topology struct {
	servers []*server
	dial    func(*testing.T, *rand.Rand) redis.UniversalClient
	faults  []fault
}

// A fault strikes while calls are under way.
type fault struct {
	name        string
	losesWrites bool
	strike      func(*testing.T, *rand.Rand)
}

func (top *topology) primaries() []*server {
	return slices.DeleteFunc(slices.Clone(top.servers), func(s *server) bool { return s.info("role") != "master" })
}

func (top *topology) configure(setting, value string) {
	for _, s := range top.servers {
		check(s.t, s.ConfigSet(ctx, setting, value).Err())
	}
}

// withoutLimit lets the test's own work through a full server.
func (top *topology) withoutLimit(work func()) {
	limit := top.servers[0].info("maxmemory")
	top.configure("maxmemory", "0")
	work()
	top.configure("maxmemory", limit)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

var topologies = map[string]func(*testing.T) *topology{
	"single":   singleTopology,
	"ring":     ringTopology,
	"cluster":  clusterTopology,
	"Sentinel": sentinelTopology,
}

func singleTopology(t *testing.T) *topology {
	s := startServer(t, programs[0])
	p := startProxy(t, s)
	return &topology{
		servers: []*server{s},
		dial: func(*testing.T, *rand.Rand) redis.UniversalClient {
			return redis.NewClient(&redis.Options{Addr: p.address})
		},
		faults: []fault{{"lose replies", false, func(*testing.T, *rand.Rand) { p.toDrop.Store(2) }}},
	}
}

func ringTopology(t *testing.T) *topology {
	nodes := startServers(t, 3)
	return &topology{servers: nodes, dial: func(t *testing.T, _ *rand.Rand) redis.UniversalClient { return newRing(t, nodes) }}
}

func clusterTopology(t *testing.T) *topology {
	nodes, _ := startCluster(t)
	first := nodes[0].ClusterKeySlot(ctx, modelName).Val() * 3 / 16384
	pair := []*server{nodes[first], addClusterReplica(t, nodes, nodes[first])}
	top := &topology{servers: append(nodes, pair[1])}
	top.dial = func(_ *testing.T, random *rand.Rand) redis.UniversalClient {
		return redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[0].address}, ReadOnly: random.IntN(2) == 0})
	}
	var lastFailover time.Time
	failOverPair := func(t *testing.T, _ *rand.Rand) {
		if time.Since(lastFailover) < 4*time.Second {
			return // the other primaries would not yet vote again
		}
		failOver(t, pair[0], pair[1])
		lastFailover = time.Now()
		slices.Reverse(pair)
		for _, s := range top.servers {
			eventually(t, "every node to know", func() bool { return strings.Contains(s.ClusterNodes(ctx).Val(), "slave "+pair[0].nodeID()) })
		}
	}
	moveASlot := func(t *testing.T, random *rand.Rand) {
		primaries := top.primaries()
		random.Shuffle(len(primaries), reflect.Swapper(primaries))
		from, to := primaries[0], primaries[1]
		if keys := from.Keys(ctx, modelName+"*").Val(); len(keys) > 0 {
			top.withoutLimit(func() { migrate(t, from.ClusterKeySlot(ctx, slices.Min(keys)).Val(), from, to, primaries) })
		}
	}
	top.faults = []fault{{"fail over", false, failOverPair}, {"move a slot", false, moveASlot}}
	return top
}

func sentinelTopology(t *testing.T) *topology {
	primary := startServer(t, programs[0])
	pair := []*server{primary, startReplica(t, primary)}
	check(t, pair[1].ConfigSet(ctx, "repl-diskless-sync-delay", "0").Err())
	sentinel := startSentinel(t, primary)
	// The old primary goes on taking writes until the clients have heard, and those are lost.
	failOverPair := func(t *testing.T, _ *rand.Rand) {
		eventually(t, "the replica's link", func() bool { return pair[1].info("master_link_status") == "up" })
		if sentinel.Failover(ctx, "main").Err() != nil {
			return // it has not yet seen the replica since the last failover
		}
		eventually(t, "the failover", func() bool {
			return strings.Join(sentinel.GetMasterAddrByName(ctx, "main").Val(), ":") == pair[1].address
		})
		host, port, _ := net.SplitHostPort(pair[1].address)
		check(t, pair[0].Do(ctx, "REPLICAOF", host, port).Err()) // as Sentinel would, some seconds later
		slices.Reverse(pair)
	}
	dial := func(*testing.T, *rand.Rand) redis.UniversalClient {
		return redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "main", SentinelAddrs: []string{sentinel.address}})
	}
	return &topology{slices.Clone(pair), dial, []fault{{"fail over", true, failOverPair}}}
}

type sentinel struct {
	*redis.SentinelClient
	address string
}

func startSentinel(t *testing.T, primary *server) sentinel {
	port := freePort()
	config := filepath.Join(t.TempDir(), "sentinel.conf")
	text := fmt.Sprintf("bind 127.0.0.1\nport %d\nsentinel monitor main %s 1\n", port, strings.Replace(primary.address, ":", " ", 1))
	check(t, os.WriteFile(config, []byte(text), 0o600))
	process := &server{t: t, address: fmt.Sprint("127.0.0.1:", port), args: []string{programs[0], config, "--sentinel"}}
	process.start()
	s := sentinel{redis.NewSentinelClient(&redis.Options{Addr: process.address}), process.address}
	t.Cleanup(func() {
		s.Close()
		process.kill()
	})
	eventually(t, "Sentinel to find the replica", func() bool {
		return strings.Contains(fmt.Sprint(s.Replicas(ctx, "main").Val()), "master-link-status:ok")
	})
	return s
}
