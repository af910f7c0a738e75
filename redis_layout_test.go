package bloomfilter

// The tests that need a server are in integration/.

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

func TestGoldenDescriptionNamesTheDocumentedKeys(t *testing.T) {
	golden := string(testdata(t, "redis_description_v1.txt"))
	planned, err := planRedis("seen", 3000, 0.01, []Option{WithShards(3), WithWindow(time.Minute)})
	must(t, err)
	l, err := parseLayout("seen", golden)
	if must(t, err); l != planned || l.description() != golden {
		t.Errorf("got %v, want %v", l, planned)
	}
	const want = "[{seen}:0/3:a {seen}:0/3:b {seen}:0/3:clock seen] [{seen:2}:2/3:a {seen:2}:2/3:b {seen:2}:2/3:clock]"
	if got := fmt.Sprint(l.keys(0), l.keys(2)); got != want {
		t.Errorf("got %s", got)
	}
	l.name, l.window = "{app}:seen", 0
	if got := fmt.Sprint(l.keys(0), l.keys(1)); got != "[{app}:seen:0/3 {app}:seen] [{app}:seen:1:1/3]" {
		t.Errorf("got %s", got)
	}
	for n := 1; n < len(golden); n++ {
		_, err := parseLayout("seen", golden[:n])
		wantError(t, err, ErrLost)
	}
	_, err = parseLayout("seen", strings.Replace(golden, "1", "2", 1))
	wantError(t, err, ErrInvalidSnapshot, "version 2")
}

func TestBadRedisPlansAreRefusedBeforeAnyCommand(t *testing.T) {
	ctx := context.Background()
	do := func(context.Context, ...interface{}) (interface{}, error) { panic("a command was sent") }
	create := func(keys int, rate float64, options ...Option) error {
		_, _, err := CreateRedisFilter(ctx, do, "seen", keys, rate, options...)
		return err
	}
	wantError(t, create(-1, 0.01, WithShards(8)), ErrInvalidArgument, "negative")
	wantError(t, create(1, 1.5, WithWindow(time.Hour)), ErrInvalidArgument, "1.5")
	wantError(t, create(1, math.NaN()), ErrInvalidArgument)
	wantError(t, create(1, 0.01, WithShards(0)), ErrInvalidArgument, "shard count is 0")
	wantError(t, create(1, 0.01, WithWindow(0)), ErrInvalidArgument, "window")
	wantError(t, create(1, 0.01, WithClock(nil)), ErrInvalidArgument, "WithClock")
	wantError(t, create(1, 0.01, WithMaxBytes(1)), ErrInvalidArgument, "WithMaxBytes")
	wantError(t, create(500e6, 0.01), ErrTooLarge, "WithShards")
	_, err := OpenRedisFilter(ctx, nil, "seen")
	wantError(t, err, ErrInvalidArgument)
	_, err = NewScalableFilter(1, 0.01, WithShards(2))
	wantError(t, err, ErrInvalidArgument, "WithShards", "NewScalableFilter")
	_, err = NewRotatingFilter(1, 0.01, time.Hour, WithWindow(time.Hour))
	wantError(t, err, ErrInvalidArgument, "WithWindow")

	var zero RedisFilter
	_, putErr := zero.Put(ctx, 1)
	_, snapshotErr := zero.Snapshot(ctx)
	_, statsErr := zero.Stats(ctx)
	for _, err := range []error{putErr, snapshotErr, statsErr, zero.PutBatch(ctx, []int{1}, nil), zero.Replace(ctx, nil)} {
		wantError(t, err, ErrUninitialized)
	}
}
