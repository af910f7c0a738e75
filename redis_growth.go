package bloomfilter

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"
)

// This file grows and rotates a shard, when a put needs that.

// prepareForPut gives errChanged after it has stored whatever a put needs first: a
// state, a new generation or another layer. Lookups need none of them, and so
// work on a server that is full.
func (s *redisShard) prepareForPut(ctx context.Context, e expectation) error {
	v := e.view
	switch {
	case s.filter.description.window == 0:
		return s.ensureState(ctx, e)
	case v.current == 0 || v.noRoom:
		return s.grow(ctx, e)
	case v.layout.Start != v.stored.Start: // the server's clock has stepped
		return s.relayout(ctx, e, v.layout, "")
	}
	return nil
}

// grow adds a layer. If neither the cap nor the server has room for one, the
// newest layer takes every key from now on.
func (s *redisShard) grow(ctx context.Context, e expectation) error {
	grown, fits := e.view.layout.withNextLayer(s.filter.description.redisParameters)
	if fits && e.view.current > 0 { // a generation's first layer was allowed for at creation
		err := checkFreeMemory(ctx, s.filter.do, s.prefix.state(), grown.Current.newest().size())
		if err != nil && !errors.Is(err, ErrTooLarge) {
			return err
		}
		fits = err == nil
	}
	if fits {
		return s.relayout(ctx, e, grown, decimal(grown.Current.Capacity))
	}
	overfull := e.view.layout
	overfull.Current.Overfull = true
	return s.relayout(ctx, e, overfull, decimal(noRoomLimit))
}

// relayout stores a layout, frees the layers whose time is up, and allocates any
// new one. newRoom is the newest layer's, or "" to leave that as it is. Whether this
// call or another was first, the result is errChanged.
func (s *redisShard) relayout(ctx context.Context, e expectation, layout shardLayout, newRoom string) error {
	newRevision := newToken()
	keys := s.expiredKeys(e.view)
	args := []string{e.view.lastValue(), newRevision, layout.text(), newRoom}
	if len(layout.Current.Layers) > e.view.current {
		h := layout.Current.newest()
		keys = append(keys, s.prefix.layer(layout.Side, e.view.current))
		args = append(args, h.text(), h.lastOffset())
	}
	if _, err := s.run(ctx, e, relayoutScript, keys, args...); err != nil {
		return err
	}
	if _, err := s.check(ctx); err != nil {
		return err
	}
	return errChanged
}

// relayoutScript frees the keys that follow the view's. But if it gets a header, the
// very last key is a layer to allocate.
var relayoutScript = newScript(luaExpectation + luaAllocate + luaSetExpiry + `
local lastValue, newRevision, layout, newRoom, header, lastOffset = unpack(ARGV, firstOwn)
if not asExpected(tonumber(lastValue)) then return difference() end
for i = lastValue + 1, header and #KEYS - 1 or #KEYS do call('UNLINK', KEYS[i]) end
if header then
  allocate(KEYS[#KEYS], header, lastOffset)
  setExpiry(KEYS[#KEYS], call('PTTL', stateKey))
end
call('HSET', stateKey, 'revision', newRevision, 'layout', layout, 'room', newRoom ~= '' and newRoom or room)
return success('')
`)

// setCap stores a new byte cap. A generation that was past the old one tries to
// grow again at the next put.
func (s *redisShard) setCap(ctx context.Context, maxBytes int64) error {

	return s.untilUnchanged(func(e expectation) error {
		next := e.view.layout
		if next.MaxBytes == maxBytes {
			return nil
		}
		room := ""
		if next.Current.Overfull {
			room = "0"
		}
		next.MaxBytes = maxBytes
		next.Current.Overfull = false
		next.Older.Overfull = false
		return s.relayout(ctx, e, next, room)
	})
}

// expiredKeys lists the layers that are still stored, but whose time is up.
func (s *redisShard) expiredKeys(v *shardView) (keys []string) {
	inUse := map[string]bool{}
	for _, key := range v.keys {
		inUse[key] = true
	}
	s.eachLayer(v.stored, func(key string, _ header) {
		if !inUse[key] {
			keys = append(keys, key)
		}
	})
	return keys
}

// at returns the layout as of a time on the server's clock, and the time until
// which it stays so. A new generation has no layer until a put needs one.
func (l shardLayout) at(now int64, window time.Duration) (next shardLayout, until int64) {
	s := schedule{window, time.UnixMicro(l.Start), l.Generation, time.UnixMicro(l.FormerStart), l.GraceRotations}
	windows := s.advanceTo(time.UnixMicro(now), generationLife)
	l.Start = s.start.UnixMicro()
	l.Generation = s.generation
	l.FormerStart = s.formerStart.UnixMicro()
	l.GraceRotations = s.graceRotations
	if windows > 0 {
		l.Side = 1 - l.Side
		l.Older = l.Current
		l.Current = redisGeneration{}
	}
	if windows >= generationLife {
		l.Older = redisGeneration{}
	}
	return l, l.Start + s.length().Microseconds()
}

// withNextLayer returns the layout with one more layer in its current generation,
// and whether the cap leaves room for that.
func (l shardLayout) withNextLayer(p redisParameters) (next shardLayout, ok bool) {
	plan := p.growth(l.MaxBytes)
	before := generationSize{layers: len(l.Current.Layers), capacity: l.Current.Capacity}
	for _, layer := range l.Current.Layers {
		before.bytes += 8 * int64(layer.Words)
	}
	h, capacity := plan.size(before, plan.keys)
	if before.layers > 0 {
		h, capacity, ok = plan.next(before)
		if !ok || before.layers == maxRedisLayers {
			return l, false
		}
	}
	if h.size() > maxRedisValue {
		h.words = maxRedisValue/8 - blockWords
		capacity = plan.design(before.layers).capacity(int64(h.words))
	}
	layers := slices.Clip(l.Current.Layers) // other calls may be reading the original
	l.Current = redisGeneration{Layers: append(layers, redisLayer{true, h.hashes, h.words}), Capacity: capacity}
	return l, true
}

// growth returns the plan for one generation of a windowed shard, under a cap for
// the whole filter. The header's hash count was rounded, so the plan takes the
// most keys and the lowest rate that it can have come from.
func (p redisParameters) growth(maxBytes int64) growth {
	hashes := float64(p.header.hashes)
	keys := float64(p.header.bitSize()) * math.Ln2 / max(1, hashes-0.5)
	keys += 4 * math.Sqrt(keys) // a shard that gets a little more than its share must not have to grow
	rate := max(leastRate/2, math.Exp2(-hashes-0.5))
	return growth{int64(keys) + 1, rate, shareOf(maxBytes, 2*int64(p.shards))}
}
