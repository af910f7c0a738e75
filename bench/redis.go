package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"sync"
	"time"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/redis/go-redis/v9"
	"github.com/bloomfilter/bloomfilter"
	zerobloom "github.com/zeromicro/go-zero/core/bloom"
	"github.com/zeromicro/go-zero/core/logx"
	zeroredis "github.com/zeromicro/go-zero/core/stores/redis"
)

// The plain scripts take seven offsets for each key, and answer for each key.
var (
	plainPut = redis.NewScript(`
local added = {}
for i = 1, #ARGV, 7 do
  local new = 0
  for j = i, i + 6 do
    if redis.call('SETBIT', KEYS[1], ARGV[j], 1) == 0 then new = 1 end
  end
  added[#added + 1] = new
end
return added`)
	plainLookup = redis.NewScript(`
for j = 1, 7 do
  if redis.call('GETBIT', KEYS[1], ARGV[j]) == 0 then return 0 end
end
return 1`)
)

// A remote is a filter in Redis, for 10 million keys at 1%.
type remote struct {
	put, lookup func(key []byte) bool
	putBatch    func(keys [][]byte)
}

func startRemotes(client *redis.Client) map[string]remote {
	ctx := context.Background()
	ours := createInRedis(client, "ours", 10*million, 0.01)
	bits := uint64(must(ours.Stats(ctx)).Bits)
	offsets := func(keys ...[]byte) (args []any) {
		for _, key := range keys {
			for _, location := range bloom.Locations(key, 7) {
				args = append(args, location%bits)
			}
		}
		return args
	}
	zero := zerobloom.New(zeroredis.New(client.Options().Addr), "go-zero", uint(bits))
	// Its circuit breaker counts a new connection's refused greetings as failures,
	// and would open if 64 of them came before any success.
	for range 2000 {
		check(zero.Add(nil))
		must(zero.Exists(nil))
	}
	return map[string]remote{
		"ours": {
			func(key []byte) bool { return must(ours.Put(ctx, key)) },
			func(key []byte) bool { return must(ours.MightContain(ctx, key)) },
			func(keys [][]byte) { check(ours.PutBatch(ctx, keys, make([]bool, len(keys)))) },
		},
		plainScript: {
			func(key []byte) bool {
				return must(plainPut.Run(ctx, client, []string{"plain"}, offsets(key)...).Int64Slice())[0] == 1
			},
			func(key []byte) bool {
				return must(plainLookup.Run(ctx, client, []string{"plain"}, offsets(key)...).Bool())
			},
			func(keys [][]byte) {
				must(plainPut.Run(ctx, client, []string{"plain"}, offsets(keys...)...).Int64Slice())
			},
		},
		goZero: {
			func(key []byte) bool { check(zero.Add(key)); return true },
			func(key []byte) bool { return must(zero.Exists(key)) },
			func(keys [][]byte) { // it has no batch call
				for _, key := range keys {
					check(zero.Add(key))
				}
			},
		},
	}
}

// go-zero would otherwise log its statistics into the tables.
func init() { logx.Disable() }

const goZero, plainScript = "go-zero", "a plain Lua script"

func redisRows(s *suite, client *redis.Client) {
	const perRound = 12_800
	remotes := startRemotes(client)
	spread := func(keys [][]byte, call func([]byte) bool) {
		var wg sync.WaitGroup
		for g := range 64 {
			wg.Go(func() { share(keys[g*perRound/64:][:perRound/64], call) })
		}
		wg.Wait()
	}
	inPairs := func(goroutines int) func(remote, [][]byte) {
		return func(f remote, keys [][]byte) {
			var wg sync.WaitGroup
			for g := range goroutines {
				wg.Go(func() {
					for i := 2 * g; i < len(keys); i += 2 * goroutines {
						f.putBatch(keys[i : i+2])
					}
				})
			}
			wg.Wait()
		}
	}
	seed := byte(0)
	for _, r := range []struct {
		name    string
		targets map[string]float64
		prepare func(f remote, keys [][]byte)
		work    func(f remote, keys [][]byte)
	}{
		{"put, 64 goroutines", map[string]float64{goZero: 3, plainScript: 2}, nil, func(f remote, keys [][]byte) { spread(keys, f.put) }},
		{"hit, 64 goroutines", map[string]float64{goZero: 2.5, plainScript: 2.5}, func(f remote, keys [][]byte) { spread(keys, f.put) },
			func(f remote, keys [][]byte) {
				spread(keys, func(key []byte) bool {
					if !f.lookup(key) {
						check(errors.New("a filter in Redis lost a key"))
					}
					return true
				})
			}},
		{"miss, 64 goroutines", map[string]float64{goZero: 2.5, plainScript: 2.5}, nil, func(f remote, keys [][]byte) { spread(keys, f.lookup) }},
		{"put, batches of 1,000", map[string]float64{goZero: 8, plainScript: 1}, nil, func(f remote, keys [][]byte) {
			for ; len(keys) > 0; keys = keys[min(1000, len(keys)):] {
				f.putBatch(keys[:min(1000, len(keys))])
			}
		}},
		{"put, batches of 2, 200 goroutines", map[string]float64{plainScript: 0.8}, nil, inPairs(200)},
		{"put, batches of 2, 2,000 goroutines", map[string]float64{plainScript: 0.8}, nil, inPairs(2000)},
		{"put, one goroutine", map[string]float64{goZero: 1}, nil, func(f remote, keys [][]byte) { share(keys, f.put) }},
	} {
		for _, peer := range []string{goZero, plainScript} {
			s.compare("Redis "+r.name, peer, r.targets[peer], func() (side, side) {
				seed++
				round := func(f remote) side {
					rest := randomKeys((s.rounds+1)*perRound, shortKey, seed)
					return func() float64 {
						keys := rest[:perRound]
						if rest = rest[perRound:]; r.prepare != nil {
							r.prepare(f, keys)
						}
						return timed(perRound, func() { r.work(f, keys) })
					}
				}
				return round(remotes[peer]), round(remotes["ours"])
			})
		}
	}
}

func startRedis(program string) *redis.Client {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()
	server := exec.Command(program, "--bind", "127.0.0.1", "--port", fmt.Sprint(address.Port), "--save", "")
	check(server.Start())
	cleanups = append(cleanups, func() { server.Process.Kill() })
	client := redis.NewClient(&redis.Options{Addr: address.String(), DialerRetryTimeout: 200 * time.Millisecond})
	check(client.Ping(context.Background()).Err())
	return client
}

func createInRedis(client *redis.Client, name string, keys int, rate float64, options ...bloomfilter.Option) *bloomfilter.RedisFilter {
	do := func(ctx context.Context, args ...any) (any, error) { return client.Do(ctx, args...).Result() }
	check(bloomfilter.DeleteRedisFilter(context.Background(), do, name))
	f, _, err := bloomfilter.CreateRedisFilter(context.Background(), do, name, keys, rate, options...)
	check(err)
	return f
}

// refreshRows times Refresh against what a replica would otherwise do.
func refreshRows(s *suite, client *redis.Client, size int) {
	ctx := context.Background()
	for name, change := range map[string]bool{"no change": false, "one new key": true} {
		s.compare(fmt.Sprintf("Redis Refresh, %s, filter for %d keys", name, size), "GET and FromBytes", 0, func() (side, side) {
			f := createInRedis(client, "published", size, 0.01)
			local := must(bloomfilter.NewBloomFilter(size, 0.01))
			must(local.PutBatch(randomKeys(min(size, million), shortKey, presentSeed)))
			check(f.Replace(ctx, local))
			next := 0
			download := func() { must(bloomfilter.FromBytes(must(client.Get(ctx, "published").Bytes()))) }
			return repeated(1, download), func() float64 {
				for added := false; change && !added; next++ {
					added = must(f.Put(ctx, next))
				}
				return timed(1, func() {
					if must(f.Refresh(ctx, local)) != change {
						check(errors.New("the refresh is wrong about a change"))
					}
				})
			}
		})
	}
}

// burstRows times a window that gets five times its planned keys.
func burstRows(s *suite, client *redis.Client, planned int) {
	s.withRounds(5).compare(fmt.Sprintf("Redis window for %d keys, burst of five times that", planned), "our window sized for the burst", 0, func() (side, side) {
		keys := randomKeys(5*planned, shortKey, presentSeed)
		added := make([]bool, len(keys))
		fill := func(size int) side {
			return func() float64 {
				f := createInRedis(client, "window", size, 1e-6, bloomfilter.WithWindow(time.Hour))
				return timed(len(keys), func() { check(f.PutIfAbsentBatch(context.Background(), keys, added)) })
			}
		}
		return fill(len(keys)), fill(planned)
	})
}
