package integration

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	redigo "github.com/gomodule/redigo/redis"
	"github.com/redis/go-redis/v9"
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

// connect returns a client with connections of its own, which does not retry.
func (s *server) connect() bloomfilter.RedisDo { return s.clients()["go-redis RESP3"] }

// clients returns each client in each protocol that it speaks.
func (s *server) clients() map[string]bloomfilter.RedisDo {
	pool := &redigo.Pool{MaxIdle: 8, Dial: func() (redigo.Conn, error) { return redigo.Dial("tcp", s.address) }}
	s.t.Cleanup(func() { pool.Close() })
	all := map[string]bloomfilter.RedisDo{"redigo RESP2": func(ctx context.Context, args ...any) (any, error) {
		conn, err := pool.GetContext(ctx)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		return redigo.DoContext(conn, ctx, args[0].(string), args[1:]...)
	}}
	for _, protocol := range []int{2, 3} {
		client := redis.NewClient(&redis.Options{Addr: s.address, Protocol: protocol, MaxRetries: -1, DialerRetries: 1, ContextTimeoutEnabled: true})
		s.t.Cleanup(func() { client.Close() })
		all[fmt.Sprint("go-redis RESP", protocol)] = goRedis(client)
	}
	return all
}

// before returns a client that calls hook ahead of each command, counted from 0,
// and fails the command if it does.
func before(do bloomfilter.RedisDo, hook func(n int) error) bloomfilter.RedisDo {
	n := -1
	return func(ctx context.Context, args ...any) (any, error) {
		n++
		if err := hook(n); err != nil {
			return nil, err
		}
		return do(ctx, args...)
	}
}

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
