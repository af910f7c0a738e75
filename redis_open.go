package bloomfilter

import "context"

// OpenRedisFilter joins the filter under name, whatever its parameters. If there
// is none, or part of it is gone, it gives [ErrLost].
// It accepts the keys that are there, so it is also
// the way on from [ErrRolledBack].
func OpenRedisFilter(ctx context.Context, do RedisDo, name string) (*RedisFilter, error) {
	found, err := readDescription(ctx, do, name)
	if err != nil {
		return nil, err
	}
	if found.stage == absent || found.stage == creating {
		return nil, errorf(ErrLost, "Redis has no finished filter under %q; publish a snapshot there, or call CreateRedisFilter", name)
	}
	found, err = migration{do: do}.run(ctx, found)
	if err != nil {
		return nil, err
	}
	return openDescribed(ctx, do, found)
}

func openDescribed(ctx context.Context, do RedisDo, d redisDescription) (*RedisFilter, error) {
	f := newRedisFilter(do, d)
	err := inParallel(len(f.shards), func(i int) error { return f.shards[i].open(ctx) })
	if err != nil {
		return nil, err
	}
	return f, nil
}

func newRedisFilter(do RedisDo, d redisDescription) *RedisFilter {
	f := &RedisFilter{do: do, description: d, shared: new(handleState)}
	for i := 0; i < d.shards; i++ {
		f.shards = append(f.shards, newRedisShard(f, i))
	}
	return f
}
