package bloomfilter

import (
	"context"
	"errors"
	"time"
)

// deleteShards deletes the first count shards. Given a creation, it spares those of any other.
func deleteShards(ctx context.Context, do RedisDo, name string, count int, creation ...string) error {
	return inParallel(count, func(i int) error {
		_, err := deleteScript.run(ctx, do, shardPrefix(name, i).allShardKeys(), creation...)
		return err
	})
}

// deleteScript frees its keys. Given a creation, it spares a shard that belongs to
// another one.
var deleteScript = newScript(`
local creation = unpack(ARGV)
local layout = creation and redis.call('HGET', KEYS[1], 'layout')
if not layout or layout:find(creation, 1, true) then redis.call('UNLINK', unpack(KEYS)) end
return ''
`)

// DeleteRedisFilter deletes whatever is under name, and every key that belongs to
// it. That may be a filter of any kind, or a damaged or unfinished one. It is no
// error if nothing is there. After an error, call it again.
//
// Open handles then give [ErrLost], or [ErrRolledBack] once the name has a new filter.
func DeleteRedisFilter(ctx context.Context, do RedisDo, name string) error {
	found, err := readDescription(ctx, do, name)
	if err != nil && !errors.Is(err, ErrLost) {
		return err
	}
	leftover, err := findShard(ctx, do, name)
	if err != nil {
		return err
	}
	count := max(searchedShards, found.shards, leftover.Shards)
	// The first shards and the description go last, since they say what else there is.
	for i := count - 1; i >= 0; i-- {
		if _, err := deleteScript.run(ctx, do, shardPrefix(name, i).allShardKeys()); err != nil {
			return err
		}
	}
	if found.version == 1 || found.stage == migrating {
		if err := deleteVersion1(ctx, do, name, found.shards); err != nil {
			return err
		}
	}
	prefix := plainPrefix(name)
	_, err = deleteNameScript.run(ctx, do, []string{prefix.uploads(), prefix.state(), name})
	return err
}

// deleteNameScript frees its keys, and each upload in the list that is KEYS[1].
var deleteNameScript = newScript(`
for _, upload in ipairs(redis.call('HKEYS', KEYS[1])) do redis.call('UNLINK', upload) end
redis.call('UNLINK', unpack(KEYS))
return ''
`)

// Expire makes Redis delete the whole filter after a positive time, with any keys
// that the filter makes until then. A later call sets a new time. After an error
// some shards may have the new time and some the old, so call it again.
func (f *RedisFilter) Expire(ctx context.Context, after time.Duration) error {
	if f.shards == nil {
		return ErrUninitialized
	}
	if after <= 0 {
		return errorf(ErrInvalidArgument, "the time to expiry is %v, and must be positive; DeleteRedisFilter deletes at once", after)
	}
	now, err := f.shards[0].check(ctx)
	if err != nil {
		return err
	}
	deadline := (now+after.Microseconds())/1000 + 1 // in milliseconds, and the same for every key
	return inParallel(len(f.shards), func(i int) error {
		s := f.shards[i]
		return s.untilUnchanged(func(e expectation) error {
			if err := s.ensureState(ctx, e); err != nil {
				return err
			}
			_, err := s.run(ctx, e, expireScript, s.expiredKeys(e.view), e.view.lastValue(), decimal(deadline))
			return err
		})
	})
}

// expireScript makes all its keys expire at a Unix time in milliseconds.
var expireScript = newScript(luaExpectation + `
local lastValue, deadline = unpack(ARGV, firstOwn)
if not asExpected(tonumber(lastValue)) then return difference() end
if call('HEXISTS', stateKey, 'layout') == 0 then call('HSET', stateKey, 'expires', '1') end
for i = 1, #KEYS do call('PEXPIREAT', KEYS[i], deadline) end
return success('')
`)
