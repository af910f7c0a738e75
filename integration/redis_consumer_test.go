package integration

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/bloomfilter/bloomfilter"
)

func consume(ctx context.Context, client *redis.Client, events <-chan string, process func(id string)) error {
	do := func(ctx context.Context, args ...any) (any, error) { return client.Do(ctx, args...).Result() }
	seen, created, err := bloomfilter.CreateRedisFilter(ctx, do, "seen", 1_000_000, 1e-6, bloomfilter.WithWindow(24*time.Hour))
	if err != nil {
		return err
	}
	if created {
		log.Print("the filter is new, so repeats of earlier events will get through")
	}
	for id := range events {
		isNew, err := seen.PutIfAbsent(ctx, id)
		if err != nil {
			return err // which is no answer: leave the event to be delivered again
		}
		if isNew {
			process(id)
		}
	}
	return nil
}

func TestTheGuidesConsumerDropsRepeatsAcrossReplicas(t *testing.T) {
	wantInDocs(t, "redis.md", "redis_consumer_test.go", "consume")
	s, events := startServer(t, programs[0]), make(chan string, 5000)
	for i := range cap(events) {
		events <- fmt.Sprint("event-", i/2%2000)
	}
	close(events)
	var processed atomic.Int32
	together(4, func(int) {
		client := redis.NewClient(&redis.Options{Addr: s.address, MaxRetries: -1})
		defer client.Close()
		if err := consume(ctx, client, events, func(string) { processed.Add(1) }); err != nil {
			t.Error(err)
		}
	})
	if processed.Load() != 2000 {
		t.Errorf("processed %d events, of which 2000 are distinct", processed.Load())
	}
}

// wantInDocs checks that a page shows a function as it is tested.
func wantInDocs(t *testing.T, page, file, function string) {
	_, source, _ := strings.Cut(string(must(os.ReadFile(file))), "\nfunc "+function+"(")
	source, _, found := strings.Cut(source, "\n}\n")
	if !found || !strings.Contains(string(must(os.ReadFile("../docs/"+page))), source) {
		t.Errorf("docs/%s does not show %s as it is in %s", page, function, file)
	}
}
