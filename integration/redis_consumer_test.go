package integration

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/bloomfilter/bloomfilter"
)

type consumer struct {
	do   bloomfilter.RedisDo
	seen atomic.Pointer[bloomfilter.RedisFilter]
}

func (c *consumer) open(ctx context.Context) error {
	seen, _, err := bloomfilter.CreateRedisFilter(ctx, c.do, "seen", 100_000, 1e-9, bloomfilter.WithWindow(24*time.Hour))
	if err != nil {
		return err
	}
	c.seen.Store(seen)
	return nil
}

func (c *consumer) handle(ctx context.Context, id string, process func(id string)) error {
	seen := c.seen.Load()
	isNew, err := seen.PutIfAbsent(ctx, id)
	if isNew || err != nil { // after an error the key may be stored, so the event must not wait for a retry
		process(id)
	}
	keysAreGone := errors.Is(err, bloomfilter.ErrRolledBack) || errors.Is(err, bloomfilter.ErrLost)
	if keysAreGone && c.seen.Load() == seen {
		return errors.Join(err, c.open(ctx))
	}
	return err
}

func TestTheGuideShowsTheCodeThatIsTested(t *testing.T) {
	wantInDocs(t, "redis.md", "redis_consumer_test.go", "(c *consumer) open")
	wantInDocs(t, "redis.md", "redis_consumer_test.go", "(c *consumer) handle")
	wantInDocs(t, "redis.md", "redis_publish_test.go", "follow")
	wantInDocs(t, "redis.md", "redis_server_test.go", "rueidisDo")
	wantInDocs(t, "redis.md", "redis_failure_test.go", "waitForReplica")
}

// wantInDocs checks that a page shows a function as it is tested.
func wantInDocs(t *testing.T, page, file, function string) {
	_, source, _ := strings.Cut(string(must(os.ReadFile(file))), "\nfunc "+function+"(")
	source, _, found := strings.Cut(source, "\n}\n")
	if !found || !strings.Contains(string(must(os.ReadFile("../docs/"+page))), source) {
		t.Errorf("docs/%s does not show %s as it is in %s", page, function, file)
	}
}

// A history is what a group of consumers made of some events.
type history struct {
	t         *testing.T
	consumers []*consumer

	mu        sync.Mutex
	processed map[string]int
	failed    map[string]bool
	errs      []error

	keysWereLost bool
}

const goroutines = 1000

func newHistory(t *testing.T, connect func() bloomfilter.RedisDo) *history {
	h := &history{t: t, processed: map[string]int{}, failed: map[string]bool{}}
	for range 4 {
		c := &consumer{do: connect()}
		check(t, c.open(ctx))
		h.consumers = append(h.consumers, c)
	}
	return h
}

// deliver gives each event to two consumers, from many goroutines. The fault
// strikes when a quarter of the calls have ended.
func (h *history) deliver(events []string, fault func()) {
	var next, ended atomic.Int32
	together(goroutines, func(g int) {
		for n := int(next.Add(1)) - 1; n < 2*len(events); n = int(next.Add(1)) - 1 {
			h.handle(h.consumers[n%len(h.consumers)], events[n/2])
			if int(ended.Add(1)) == len(events)/2 {
				fault()
			}
		}
	})
}

func (h *history) handle(c *consumer, id string) {
	err := c.handle(ctx, id, func(id string) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.processed[id]++
	})
	if err != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.failed[id] = true
		h.errs = append(h.errs, err)
	}
}

// wantExact compares the history with an exact set. No event may be dropped. One
// may be processed again only if its own call failed, or a rollback was reported.
func (h *history) wantExact(events []string) {
	h.t.Helper()
	rolledBack := h.keysWereLost || errors.Is(errors.Join(h.errs...), bloomfilter.ErrRolledBack)
	dropped, repeated := 0, 0
	for _, id := range events {
		if h.processed[id] == 0 {
			dropped++
		}
		if h.processed[id] > 1 && !h.failed[id] && !rolledBack {
			repeated++
		}
	}
	if dropped > 0 || repeated > 0 {
		h.t.Errorf("%d events were dropped, and %d were new twice with no error", dropped, repeated)
	}
}

func (h *history) wantNoErrors() {
	h.t.Helper()
	if len(h.errs) > 0 {
		h.t.Errorf("%d calls failed, the first with: %v", len(h.errs), h.errs[0])
	}
}

// A rig is a server behind a proxy, and consumers that use it.
type rig struct {
	*history
	server *server
	proxy  *proxy
	events []string
}

func onEachClient(t *testing.T, test func(*testing.T, *rig)) {
	for name, dial := range dialers {
		t.Run(name, func(t *testing.T) {
			r := &rig{server: startServer(t, programs[0]), events: keyRange(0, 4000)}
			r.proxy = startProxy(t, r.server)
			r.history = newHistory(t, func() bloomfilter.RedisDo { return dial(t, r.proxy.address) })
			test(t, r)
			r.wantExact(r.events)
		})
	}
}

func TestLostRepliesGiveNoErrorAndNoWrongAnswer(t *testing.T) {
	onEachClient(t, func(t *testing.T, r *rig) {
		r.deliver(r.events, func() { r.proxy.toDrop.Store(10) })
		r.wantNoErrors()
		if left := r.proxy.toDrop.Load(); left > 0 {
			t.Errorf("%d replies were never dropped", left)
		}
	})
}

func TestKilledConnectionsGiveNoErrorAndNoWrongAnswer(t *testing.T) {
	onEachClient(t, func(t *testing.T, r *rig) {
		r.deliver(r.events, func() {
			for range 4 {
				r.proxy.killConnections()
				time.Sleep(30 * time.Millisecond)
			}
		})
		r.wantNoErrors()
	})
}

func TestAPausedServerGivesNoErrorAndNoWrongAnswer(t *testing.T) {
	onEachClient(t, func(t *testing.T, r *rig) {
		r.deliver(r.events, func() { r.server.ClientPause(ctx, 700*time.Millisecond) })
		r.wantNoErrors()
	})
}

func TestAFullServerLosesNoEvent(t *testing.T) {
	onEachClient(t, func(t *testing.T, r *rig) {
		r.deliver(r.events, func() { r.server.ConfigSet(ctx, "maxmemory", "1") })
		check(t, r.server.ConfigSet(ctx, "maxmemory", "0").Err())
		if !strings.Contains(fmt.Sprint(r.errs), "OOM") {
			t.Error("no call found the server full")
		}
		r.deliver(r.events, func() {}) // as a queue would deliver them again
	})
}

func TestAFailoverThatLosesNothingGivesNoError(t *testing.T) {
	onEachClient(t, func(t *testing.T, r *rig) {
		replica := startReplica(t, r.server)
		r.deliver(r.events, func() {
			host, port, _ := net.SplitHostPort(replica.address)
			eventually(t, "the failover to start", func() bool { return r.server.Do(ctx, "FAILOVER", "TO", host, port).Err() == nil })
			eventually(t, "the failover", func() bool { return replica.info("role") == "master" })
			r.proxy.switchTo(replica)
		})
		r.deliver(r.events, func() {})
		r.wantNoErrors()
	})
}

func TestAFailoverToAReplicaThatLagsIsReported(t *testing.T) {
	onEachClient(t, func(t *testing.T, r *rig) {
		replica := startReplica(t, r.server)
		r.deliver(r.events, replica.promote)
		r.proxy.switchTo(replica)
		r.deliver(r.events, func() {})
		wantError(t, errors.Join(r.errs...), bloomfilter.ErrRolledBack)
	})
}

func TestARestartFromAnOlderDumpIsReported(t *testing.T) {
	onEachClient(t, func(t *testing.T, r *rig) {
		r.deliver(r.events, func() { r.server.Save(ctx) })
		r.server.restartFromDump()
		r.deliver(r.events, func() {})
		wantError(t, errors.Join(r.errs...), bloomfilter.ErrRolledBack)
	})
}

func TestAClusterLosesRepliesAndMovesASlotWithNoErrorAndNoWrongAnswer(t *testing.T) {
	nodes, _ := startCluster(t)
	proxies := map[string]*proxy{}
	for _, node := range nodes {
		proxies[node.address] = startProxy(t, node)
	}
	h := newHistory(t, func() bloomfilter.RedisDo {
		client := redis.NewClusterClient(&redis.ClusterOptions{
			Addrs: []string{nodes[0].address},
			Dialer: func(_ context.Context, network, address string) (net.Conn, error) {
				return net.Dial(network, proxies[address].address)
			},
		})
		t.Cleanup(func() { client.Close() })
		return goRedis(client)
	})
	owner := slices.IndexFunc(nodes, func(node *server) bool { return len(node.keys()) > 0 })
	events := keyRange(0, 8000)
	h.deliver(events[:4000], func() { proxies[nodes[owner].address].toDrop.Store(10) })
	h.deliver(events, func() {
		migrate(t, nodes[0].ClusterKeySlot(ctx, "seen").Val(), nodes[owner], nodes[(owner+1)%3], nodes)
	})
	h.wantNoErrors()
	h.wantExact(events)
}
