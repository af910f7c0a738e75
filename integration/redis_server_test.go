package integration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	redigo "github.com/gomodule/redigo/redis"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/bloomfilter/bloomfilter"
)

var ctx = context.Background()

// programs are the servers to test: names on the PATH, or paths.
var programs = strings.Fields(cmp.Or(os.Getenv("REDIS_SERVERS"), "redis-server valkey-server"))

// A server is a running Redis or Valkey, with a client for the test's own commands.
type server struct {
	*redis.Client
	t       *testing.T
	address string
	args    []string
	process *exec.Cmd
}

func freePort() int {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func startServer(t *testing.T, program string, flags ...string) *server {
	port := freePort()
	s := &server{t: t, address: fmt.Sprint("127.0.0.1:", port)}
	s.args = append([]string{program, "--bind", "127.0.0.1", "--port", fmt.Sprint(port), "--dir", t.TempDir(), "--save", ""}, flags...)
	s.Client = redis.NewClient(&redis.Options{Addr: s.address})
	s.start()
	t.Cleanup(func() {
		s.Close()
		s.kill()
	})
	return s
}

func (s *server) start() {
	s.process = exec.Command(s.args[0], s.args[1:]...)
	check(s.t, s.process.Start())
	eventually(s.t, s.args[0], func() bool {
		conn, err := redigo.Dial("tcp", s.address)
		if err != nil {
			return false
		}
		defer conn.Close()
		return errorOf(conn.Do("PING")) == nil
	})
}

func (s *server) kill() {
	s.process.Process.Kill()
	s.process.Wait()
}

func (s *server) keys() []string { return must(s.Keys(ctx, "*").Result()) }

func (s *server) value(key string) []byte { return must(s.Get(ctx, key).Bytes()) }

func onEachServer(t *testing.T, test func(*testing.T, *server), flags ...string) {
	for _, program := range programs {
		t.Run(program, func(t *testing.T) { test(t, startServer(t, program, flags...)) })
	}
}

func goRedis(client redis.UniversalClient) bloomfilter.RedisDo {
	return func(ctx context.Context, args ...any) (any, error) { return client.Do(ctx, args...).Result() }
}

// connect returns a client with connections of its own, which heeds contexts.
func (s *server) connect() bloomfilter.RedisDo {
	return dialGoRedis(s.t, &redis.Options{Addr: s.address, DialerRetries: 1, ContextTimeoutEnabled: true})
}

// clients returns each client in each protocol that it speaks.
func (s *server) clients() map[string]bloomfilter.RedisDo {
	all := map[string]bloomfilter.RedisDo{"go-redis RESP2": dialGoRedis(s.t, &redis.Options{Addr: s.address, Protocol: 2})}
	for name, dial := range dialers {
		all[name] = dial(s.t, s.address)
	}
	return all
}

// errRefused is a failure that the library does not try again.
var errRefused = errors.New("ERR refused by the test")

// A hookedClient can act ahead of each command.
type hookedClient struct {
	send     bloomfilter.RedisDo
	mu       sync.Mutex
	hook     func(n int) error
	commands int
}

func (s *server) hooked() *hookedClient { return &hookedClient{send: s.connect()} }

// before calls hook ahead of each command from now on, counted from 0, and fails
// the command if it does.
func (c *hookedClient) before(hook func(n int) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hook = hook
	c.commands = 0
}

// at calls action ahead of the n-th command from now.
func (c *hookedClient) at(n int, action func()) {
	c.before(func(command int) error {
		if command == n {
			action()
		}
		return nil
	})
}

// dieAt fails every command from the n-th on.
func (c *hookedClient) dieAt(n int) {
	c.before(func(command int) error {
		if command >= n {
			return errRefused
		}
		return nil
	})
}

func (c *hookedClient) do(ctx context.Context, args ...any) (any, error) {
	if err := c.runHook(); err != nil {
		return nil, err
	}
	return c.send(ctx, args...)
}

func (c *hookedClient) runHook() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.commands++
	if c.hook == nil {
		return nil
	}
	return c.hook(c.commands - 1)
}

// twice returns a client that sends every command twice, as one does that lost the first reply.
func twice(do bloomfilter.RedisDo) bloomfilter.RedisDo {
	return func(ctx context.Context, args ...any) (any, error) {
		do(ctx, args...)
		return do(ctx, args...)
	}
}

func open(do bloomfilter.RedisDo) *bloomfilter.RedisFilter {
	return must(bloomfilter.OpenRedisFilter(ctx, do, "seen"))
}

func createError(do bloomfilter.RedisDo, keys int, options ...bloomfilter.Option) error {
	_, _, err := bloomfilter.CreateRedisFilter(ctx, do, "seen", keys, 0.01, options...)
	return err
}

func (s *server) restartFromDump() {
	s.kill()
	s.start()
}

// info returns one field of the server's INFO.
func (s *server) info(field string) string {
	_, rest, _ := strings.Cut(s.Info(ctx, "all").Val(), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

func (s *server) infoNumber(field string) int { return must(strconv.Atoi(s.info(field))) }

func startReplica(t *testing.T, primary *server) *server {
	check(t, primary.ConfigSet(ctx, "repl-diskless-sync-delay", "0").Err())
	host, port, _ := net.SplitHostPort(primary.address)
	replica := startServer(t, primary.args[0], "--replicaof", host, port)
	eventually(t, "the replica", func() bool { return replica.info("master_link_status") == "up" })
	return replica
}

func (s *server) promote() { check(s.t, s.Do(ctx, "REPLICAOF", "NO", "ONE").Err()) }

func create(t *testing.T, do bloomfilter.RedisDo, keys int, rate float64, options ...bloomfilter.Option) *bloomfilter.RedisFilter {
	t.Helper()
	f, _, err := bloomfilter.CreateRedisFilter(ctx, do, "seen", keys, rate, options...)
	check(t, err)
	return f
}

func keyRange(from, to int) (keys []string) {
	for i := from; i < to; i++ {
		keys = append(keys, fmt.Sprint("key-", i))
	}
	return keys
}

func countHeld(t *testing.T, f *bloomfilter.RedisFilter, keys []string) (held int) {
	t.Helper()
	results := make([]bool, len(keys))
	check(t, f.MightContainBatch(ctx, keys, results))
	for _, found := range results {
		if found {
			held++
		}
	}
	return held
}

func wantHeld(t *testing.T, f *bloomfilter.RedisFilter, keys []string) {
	t.Helper()
	if held := countHeld(t, f, keys); held != len(keys) {
		t.Fatalf("lost %d of %d keys", len(keys)-held, len(keys))
	}
}

func localFilter(planned int, keys []string) *bloomfilter.BloomFilter {
	f := must(bloomfilter.NewBloomFilter(planned, 0.01))
	must(f.PutBatch(keys))
	return f
}

func rueidisDo(client rueidis.Client) bloomfilter.RedisDo {
	return func(ctx context.Context, args ...any) (any, error) {
		text := make([]string, len(args)) // EVALSHA, the script, a count, the keys, and the rest
		for i, arg := range args {
			text[i] = arg.(string)
		}
		keyCount, _ := strconv.Atoi(text[2])
		command := client.B().Arbitrary(text[:3]...).Keys(text[3 : 3+keyCount]...).Args(text[3+keyCount:]...)
		return client.Do(ctx, command.Build()).ToString()
	}
}

func redigoDo(pool *redigo.Pool) bloomfilter.RedisDo {
	return func(ctx context.Context, args ...any) (any, error) {
		conn, err := pool.GetContext(ctx)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		return redigo.DoContext(conn, ctx, args[0].(string), args[1:]...)
	}
}

// A dialer connects a client to an address, with the client's default settings.
type dialer func(t *testing.T, address string) bloomfilter.RedisDo

var dialers = map[string]dialer{
	"go-redis": func(t *testing.T, address string) bloomfilter.RedisDo {
		return dialGoRedis(t, &redis.Options{Addr: address})
	},
	"redigo": func(t *testing.T, address string) bloomfilter.RedisDo {
		pool := &redigo.Pool{MaxIdle: 3, Dial: func() (redigo.Conn, error) { return redigo.Dial("tcp", address) }}
		t.Cleanup(func() { pool.Close() })
		return redigoDo(pool)
	},
	"rueidis": func(t *testing.T, address string) bloomfilter.RedisDo {
		client := must(rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{address}}))
		t.Cleanup(client.Close)
		return rueidisDo(client)
	},
}

func dialGoRedis(t *testing.T, options *redis.Options) bloomfilter.RedisDo {
	client := redis.NewClient(options)
	t.Cleanup(func() { client.Close() })
	return goRedis(client)
}
