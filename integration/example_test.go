package integration

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/bloomfilter/bloomfilter"
)

// This example needs a client and a server, so it cannot be in the library's own
// module. It shows how a user's test can run a RedisFilter on miniredis.
func Example_redisFilter() {
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer client.Close()
	do := func(ctx context.Context, args ...any) (any, error) { return client.Do(ctx, args...).Result() }

	ctx := context.Background()
	seen, created, err := bloomfilter.CreateRedisFilter(ctx, do, "seen", 10_000, 1e-6, bloomfilter.WithWindow(time.Hour))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(created)
	fmt.Println(seen.PutIfAbsent(ctx, "event-1"))
	fmt.Println(seen.PutIfAbsent(ctx, "event-1"))
	fmt.Println(bloomfilter.DeleteRedisFilter(ctx, do, "seen"))
	// Output:
	// true
	// true <nil>
	// false <nil>
	// <nil>
}
