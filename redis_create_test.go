package bloomfilter

import (
	"context"
	"math"
	"testing"
	"time"
)

func TestBadRedisPlansAreRefusedBeforeAnyCommand(t *testing.T) {
	ctx := t.Context()
	do := func(context.Context, ...any) (any, error) {
		t.Error("a command was sent")
		return "", nil
	}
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
	wantError(t, create(1, 0.01, WithMaxBytes(1)), ErrInvalidArgument, "WithMaxBytes", "WithWindow")
	wantError(t, create(1e6, 0.01, WithWindow(time.Hour), WithMaxBytes(1e6)), ErrTooLarge, "WithMaxBytes")
	wantError(t, create(500e6, 0.01), ErrTooLarge, "WithShards")
	_, err := OpenRedisFilter(ctx, nil, "seen")
	wantError(t, err, ErrInvalidArgument)
	wantError(t, DeleteRedisFilter(ctx, do, ""), ErrInvalidArgument)
	_, err = NewScalableFilter(1, 0.01, WithShards(2))
	wantError(t, err, ErrInvalidArgument, "WithShards", "NewScalableFilter")
	_, err = NewRotatingFilter(1, 0.01, time.Hour, WithWindow(time.Hour))
	wantError(t, err, ErrInvalidArgument, "WithWindow")
}

func TestAZeroRedisFilterFailsClearly(t *testing.T) {
	ctx := t.Context()
	var zero RedisFilter
	_, putErr := zero.Put(ctx, 1)
	_, snapshotErr := zero.Snapshot(ctx)
	_, statsErr := zero.Stats(ctx)
	for _, err := range []error{putErr, snapshotErr, statsErr, zero.PutBatch(ctx, []int{1}, nil), zero.Replace(ctx, nil), zero.Expire(ctx, time.Hour)} {
		wantError(t, err, ErrUninitialized)
	}
}
