package integration

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/bloomfilter/bloomfilter"
)

func startClusterNode(t *testing.T, others []*server) *server {
	bus := freePort()
	node := startServer(t, programs[0], "--cluster-enabled", "yes", "--cluster-port", fmt.Sprint(bus), "--cluster-node-timeout", "3000",
		"--repl-diskless-sync-delay", "0", "--cluster-allow-replica-migration", "no")
	check(t, node.Do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", len(others)+1).Err())
	host, port, _ := net.SplitHostPort(node.address)
	for _, other := range others {
		check(t, other.Do(ctx, "CLUSTER", "MEET", host, port, bus).Err())
	}
	return node
}

func (s *server) nodeID() string { return must(s.Do(ctx, "CLUSTER", "MYID").Text()) }

func startCluster(t *testing.T) (nodes []*server, client *redis.ClusterClient) {
	for i := range 3 {
		node := startClusterNode(t, nodes)
		check(t, node.ClusterAddSlotsRange(ctx, i*16384/3, (i+1)*16384/3-1).Err())
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		eventually(t, "the cluster", func() bool { return strings.Contains(node.ClusterInfo(ctx).Val(), "cluster_state:ok") })
	}
	return nodes, dialCluster(t, &redis.ClusterOptions{Addrs: []string{nodes[0].address}})
}

func dialCluster(t *testing.T, options *redis.ClusterOptions) *redis.ClusterClient {
	client := redis.NewClusterClient(options)
	t.Cleanup(func() { client.Close() })
	return client
}

func addClusterReplica(t *testing.T, nodes []*server, primary *server) *server {
	replica := startClusterNode(t, nodes)
	eventually(t, "the new node", func() bool { return replica.ClusterReplicate(ctx, primary.nodeID()).Err() == nil })
	for _, node := range append(nodes, replica) {
		eventually(t, "the replica", func() bool {
			return strings.Contains(node.ClusterNodes(ctx).Val(), "slave "+primary.nodeID()) && strings.Contains(node.ClusterInfo(ctx).Val(), "cluster_state:ok")
		})
	}
	eventually(t, "the replica's link", func() bool { return replica.info("master_link_status") == "up" })
	return replica
}

// failOver makes a replica take over with no loss.
func failOver(t *testing.T, primary, replica *server) {
	eventually(t, "the replica's link", func() bool { return replica.info("master_link_status") == "up" })
	check(t, replica.ClusterFailover(ctx).Err())
	eventually(t, "the failover", func() bool { return replica.info("role") == "master" && primary.info("role") == "slave" })
}

func TestAClientThatMayReadReplicasMissesNoKeyAfterAFailover(t *testing.T) {
	nodes, client := startCluster(t)
	primary := nodes[nodes[0].ClusterKeySlot(ctx, "seen").Val()*3/16384]
	replica := addClusterReplica(t, nodes, primary)
	writer := create(t, goRedis(client), 1000, 1e-6)
	reader := open(goRedis(dialCluster(t, &redis.ClusterOptions{Addrs: []string{primary.address}, ReadOnly: true})))
	check(t, primary.ConfigSet(ctx, "masterauth", "wrong, so that it lags once it is demoted").Err())
	check(t, primary.ConfigSet(ctx, "masteruser", "nobody").Err())
	failOver(t, primary, replica)
	check(t, writer.PutBatch(ctx, keyRange(0, 100), nil))
	wantHeld(t, reader, keyRange(0, 100))
}

// A command that names a key which does not exist cannot run while its slot moves.
func TestAValueWithNoStateWaitsForItsSlotToMove(t *testing.T) {
	nodes, client := startCluster(t)
	check(t, client.Set(ctx, "seen", fixture("mitz64.bin"), 0).Err())
	f := open(goRedis(client))
	slot := nodes[0].ClusterKeySlot(ctx, "seen").Val()
	from, to := nodes[slot*3/16384], nodes[(slot*3/16384+1)%3]
	check(t, to.Do(ctx, "CLUSTER", "SETSLOT", slot, "IMPORTING", from.nodeID()).Err())
	check(t, from.Do(ctx, "CLUSTER", "SETSLOT", slot, "MIGRATING", to.nodeID()).Err())
	if _, err := f.MightContain(ctx, "key-7"); !strings.Contains(fmt.Sprint(err), "TRYAGAIN") {
		t.Errorf("got %v", err)
	}
	migrate(t, slot, from, to, nodes)
	wantHeld(t, f, keyRange(0, 600))
}

// migrate moves a slot a key at a time, so that clients meet ASK, TRYAGAIN and MOVED.
func migrate(t *testing.T, slot int64, from, to *server, all []*server) {
	check(t, to.Do(ctx, "CLUSTER", "SETSLOT", slot, "IMPORTING", from.nodeID()).Err())
	check(t, from.Do(ctx, "CLUSTER", "SETSLOT", slot, "MIGRATING", to.nodeID()).Err())
	host, port, _ := net.SplitHostPort(to.address)
	next := func() []string { return from.ClusterGetKeysInSlot(ctx, int(slot), 1).Val() }
	for keys := next(); len(keys) > 0; keys = next() {
		check(t, from.Migrate(ctx, host, port, keys[0], 0, 5*time.Second).Err())
		time.Sleep(5 * time.Millisecond)
	}
	for _, node := range append([]*server{to}, all...) {
		check(t, node.Do(ctx, "CLUSTER", "SETSLOT", slot, "NODE", to.nodeID()).Err())
	}
}

func TestAClusterIsReshardedUnderTraffic(t *testing.T) {
	nodes, client := startCluster(t)
	var filters []*bloomfilter.RedisFilter
	for name, options := range map[string][]bloomfilter.Option{
		"plain": nil, "{tagged}:plain": nil, "shards": {bloomfilter.WithShards(8)}, "both": layouts["both"],
	} {
		f, _, err := bloomfilter.CreateRedisFilter(ctx, goRedis(client), name, 300000, 1e-6, options...)
		check(t, err)
		if options == nil { // their temporary keys must share the slot
			local := must(f.Snapshot(ctx))
			check(t, f.Replace(ctx, local))
			check(t, f.Merge(ctx, local))
		}
		filters = append(filters, f)
	}

	var done atomic.Bool
	counts, finished := make([]int, len(filters)), make(chan struct{})
	go func() {
		defer close(finished)
		together(len(filters), func(g int) {
			for f, n := filters[g], &counts[g]; !done.Load() && *n < 300000; *n++ {
				added, putErr := f.Put(ctx, fmt.Sprint("key-", *n))
				found, err := f.MightContain(ctx, fmt.Sprint("key-", *n/2))
				if !added || !found {
					t.Errorf("%v, key %d: added %v, found %v; errors %v, %v", f, *n, added, found, putErr, err)
					return
				}
			}
		})
	}()
	defer func() { done.Store(true); <-finished }()
	for i, from := range nodes {
		if len(from.keys()) == 0 {
			t.Errorf("node %d has no shard", i)
		}
		for keys := from.keys(); len(keys) > 0; keys = from.keys() {
			migrate(t, from.ClusterKeySlot(ctx, keys[0]).Val(), from, nodes[(i+1)%3], nodes)
		}
	}
	done.Store(true)
	<-finished
	for g, f := range filters {
		if wantHeld(t, f, keyRange(0, counts[g])); counts[g] == 0 {
			t.Errorf("%v got no traffic", f)
		}
	}
}

// A cluster client with ReadOnly sends bare reads to replicas, which may lag.
func TestEveryCommandIsAScript(t *testing.T) {
	s := startServer(t, programs[0])
	do := s.connect()
	for _, options := range layouts {
		exercise(t, func(ctx context.Context, args ...any) (any, error) {
			if args[0] != "EVALSHA" && args[0] != "EVAL" {
				t.Errorf("a bare %s was sent", args[0])
			}
			return do(ctx, args...)
		}, "seen", options)
	}
}

func TestEveryCallAndTheMigrationWorkInACluster(t *testing.T) {
	nodes, client := startCluster(t)
	for _, do := range []bloomfilter.RedisDo{goRedis(client), dialers["rueidis"](t, nodes[0].address)} {
		for _, options := range layouts {
			exercise(t, do, "app:seen", options)
			exercise(t, do, "{app}:seen", options)
		}
	}
	single := startServer(t, programs[0])
	single.loadDump("redis_dump_v1.json")
	for key, value := range single.dump() {
		check(t, client.Restore(ctx, key, 0, value).Err())
	}
	for name := range goldenFilters {
		wantHeld(t, must(bloomfilter.OpenRedisFilter(ctx, goRedis(client), name)), keyRange(0, 100))
		check(t, bloomfilter.DeleteRedisFilter(ctx, goRedis(client), name))
	}
	for _, node := range nodes {
		node.wantEmpty("deleting")
	}
}
