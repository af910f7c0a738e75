package bloomfilter

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// An allocator makes room for a group's new values in a cache that is full.
//
// Redis evicts only once it is over its limit, and if it cannot evict enough, every
// program's writes fail. So a new value is not simply written. The allocator first writes
// a reserve of the same size that has an expiry, and that the server can always evict.
type allocator struct {
	do    RedisDo
	group keyGroup
	own   func(context.Context) (footprint, error)

	// evictedInVain is when it last had keys evicted and still found no room. It does
	// not try again for a while, or each put of a filter that cannot grow would empty the cache.
	evictedInVain atomic.Pointer[time.Time]
}

const (
	maxEvictionRounds = 8 // other clients may take the room first, or the reserve may be evicted early
	evictionRest      = time.Minute
)

// run calls allocate, and has keys evicted for as long as that gives errNoRoom.
func (a *allocator) run(ctx context.Context, need allocation, allocate func() error) error {
	err := allocate()
	if last := a.evictedInVain.Load(); last != nil && time.Since(*last) < evictionRest {
		return err
	}
	rounds := 0
	for ; err == errNoRoom && rounds < maxEvictionRounds; rounds++ {
		err = a.evict(ctx, need)
		if err != nil {
			break
		}
		err = allocate()
	}
	if rounds > 0 && errors.Is(err, ErrTooLarge) {
		a.evictedInVain.Store(new(time.Now()))
	}
	return err
}

// evict frees the room if it can, with a margin for what other clients write meanwhile.
func (a *allocator) evict(ctx context.Context, need allocation) error {
	memory, err := readMemory(ctx, a.do, a.group, need)
	if err != nil {
		return err
	}
	if memory.used+need.bytes <= memory.limit {
		return nil // another call has made room
	}
	own, err := a.own(ctx)
	if err != nil {
		return err
	}
	if err := memory.check(need.bytes, own); err != nil {
		return err
	}
	life := time.Minute
	if memory.policy == "volatile-ttl" { // which evicts first what expires first
		life = 10 * 365 * 24 * time.Hour
	}
	margin := min(redisPiece, memory.limit/32)
	first := min(need.bytes, need.longest)
	second := min(need.bytes-min(need.bytes, allocatedSize(first))+margin, maxRedisValue)

	defer cleanUp(ctx, a.do, a.group.home, deleteScript, a.group.reserves())
	_, err = reserveScript.run(ctx, a.do, a.group.home, a.group.reserves(), decimal(life.Milliseconds()), decimal(first-1), decimal(second-1))
	if err != nil {
		return err
	}
	return a.awaitEviction(ctx, margin/2)
}

// reserveScript reads each reserve often enough that an LFU policy takes it for a popular key.
var reserveScript = newScript(`
local life = unpack(ARGV)
local lastOffsets = {unpack(ARGV, 2)}
for i, reserve in ipairs(KEYS) do
  if redis.call('EXISTS', reserve) == 0 and type(redis.pcall('SETRANGE', reserve, lastOffsets[i], '\0')) == 'number' then
    redis.call('PEXPIRE', reserve, life)
    for _ = 1, 500 do redis.call('GETBIT', reserve, '0') end
  end
end
return unlessReplica('')
`)

// awaitEviction waits until the server is about at its limit. Redis evicts a little at a time.
// A server that has stopped evicting refuses every program's writes, so the wait ends then too.
func (a *allocator) awaitEviction(ctx context.Context, slack int64) error {
	evictedBefore := int64(-1)
	for wait := time.Millisecond; wait < patience; wait *= 2 {
		memory, err := readMemory(ctx, a.do, a.group, allocation{})
		if err != nil {
			return err
		}
		if memory.used <= memory.limit+slack || memory.evictedKeys == evictedBefore {
			return nil
		}
		evictedBefore = memory.evictedKeys
		pause(ctx, wait)
	}
	return nil
}

// footprint adds up the filter's values on the shard's server, as the handle last saw them.
func (s *redisShard) footprint(ctx context.Context) (footprint, error) {
	servers, err := s.filter.serversOfShards(ctx)
	if err != nil {
		return footprint{}, err
	}
	var own footprint
	for i, other := range s.filter.shards {
		if servers[i] != servers[s.index] {
			continue
		}
		view := other.expect().view
		for _, h := range view.layers {
			own.add(h)
		}
		own.keys += int64(len(view.keys) - len(view.layers))
	}
	return own, nil
}

// serversOfShards names each shard's server. It asks only once, since that serves only an estimate.
func (f *RedisFilter) serversOfShards(ctx context.Context) ([]string, error) {
	if known := f.shared.servers.Load(); known != nil {
		return *known, nil
	}
	servers := make([]string, len(f.shards))
	err := inParallel(len(f.shards), func(i int) error {
		memory, err := readMemory(ctx, f.do, f.shards[i].group, allocation{})
		servers[i] = memory.runID
		return err
	})
	if err != nil {
		return nil, err
	}
	f.shared.servers.Store(&servers)
	return servers, nil
}
