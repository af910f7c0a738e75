package bloomfilter

import (
	"cmp"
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
	case v.current == 0:
		return s.startGeneration(ctx, e)
	case v.layout.Start != v.stored.Start: // the server's clock has stepped
		return s.relayout(ctx, e, v.layout, "")
	case v.room == 0 || v.room == noRoomLimit:
		return s.grow(ctx, e)
	}
	return nil
}

// startGeneration makes its first layer. If the server has no room for that, it makes a
// smaller one, which grows or overfills like any other.
func (s *redisShard) startGeneration(ctx context.Context, e expectation) error {
	plan := s.filter.description.growth(e.view.layout.MaxBytes)
	for {
		started, _ := e.view.layout.withNextLayer(plan) // a first layer always fits the cap
		err := s.relayout(ctx, e, started, decimal(started.Current.Capacity))
		if !errors.Is(err, ErrTooLarge) || started.Current.Capacity <= 1 {
			return err
		}
		plan.keys = started.Current.Capacity / 2
	}
}

// grow adds a layer. If neither the cap nor the server has room for one, the newest
// layer takes every key, and each later put tries again.
func (s *redisShard) grow(ctx context.Context, e expectation) error {
	layout := e.view.layout
	if grown, fitsCap := layout.withNextLayer(s.filter.description.growth(layout.MaxBytes)); fitsCap {
		err := s.relayout(ctx, e, grown, decimal(grown.Current.Capacity))
		if err == errChanged && layout.Current.Overfull {
			return cmp.Or(s.reviewOverfull(ctx), errChanged)
		}
		if !errors.Is(err, ErrTooLarge) {
			return err
		}
	}
	if e.view.room == noRoomLimit {
		return nil
	}
	layout.Current.Overfull = true
	return s.relayout(ctx, e, layout, decimal(noRoomLimit))
}

// reviewOverfull takes the mark off each generation that is free to grow, and can still
// hold its rate. A local filter follows the same rule when it is restored.
func (s *redisShard) reviewOverfull(ctx context.Context) error {
	return s.untilUnchanged(func(e expectation) error {
		layout := e.view.layout
		if !layout.Current.Overfull && !layout.Older.Overfull {
			return nil
		}
		found, err := surveyShard(ctx, s.filter.do, s.group)
		if err != nil {
			return err
		}
		plan := s.filter.description.growth(layout.MaxBytes)
		currentRecovers := layout.Current.Overfull && e.view.room != noRoomLimit && found.canStillHold(plan, layout.Side, layout.Current)
		olderRecovers := layout.Older.Overfull && found.canStillHold(plan, 1-layout.Side, layout.Older)
		if !currentRecovers && !olderRecovers {
			return nil
		}
		layout.Current.Overfull = layout.Current.Overfull && !currentRecovers
		layout.Older.Overfull = layout.Older.Overfull && !olderRecovers
		return s.relayout(ctx, e, layout, "")
	})
}

// setCap stores a new byte cap. A generation that was past the old one tries to
// grow again at the next put.
func (s *redisShard) setCap(ctx context.Context, maxBytes int64) error {
	return s.untilUnchanged(func(e expectation) error {
		layout := e.view.layout
		if layout.MaxBytes == maxBytes {
			return nil
		}
		layout.MaxBytes = maxBytes
		return s.relayout(ctx, e, layout, "")
	})
}

// relayout stores a layout, frees the layers whose time is up, and allocates any
// new one. newRoom is the newest layer's, or "" to leave that as it is. Whether this
// call or another was first, the result is errChanged.
func (s *redisShard) relayout(ctx context.Context, e expectation, layout shardLayout, newRoom string) error {
	var need allocation
	var newKey, newLayer []string
	if len(layout.Current.Layers) > e.view.current {
		newest := s.group.layersOf(layout)[0]
		need = allocationFor(newest)
		newKey = []string{newest.key}
		newLayer = []string{newest.text(), newest.lastOffset()}
	}
	var expired []string
	for _, layer := range s.expiredLayers(e.view) {
		expired = append(expired, layer.key)
		need.bytes -= allocatedSize(layer.size())
	}
	if need.longest <= smallestChecked {
		need.bytes = 0
	}
	newRevision := newToken()
	args := slices.Concat(need.args(), []string{e.view.lastValue(), newRevision, layout.text(), newRoom}, newLayer)
	err := s.allocator.run(ctx, need, func() error {
		reply, err := s.run(ctx, e, relayoutScript, slices.Concat(expired, newKey), args...)
		return refusalIn(reply.payload, err)
	})
	if err != nil {
		return err
	}
	if _, err := s.check(ctx); err != nil {
		return err
	}
	return errChanged
}

// smallestChecked is the size of a layer that costs the server no more than a put does.
const smallestChecked = 1 << 10

// relayoutScript frees the keys that follow the view's. But if it gets a header, the
// very last key is a layer to allocate.
var relayoutScript = newScript(luaExpectation + luaAllocate + luaSetExpiry + `
local bytes, lastBit, lastValue, newRevision, layout, newRoom, header, lastOffset = unpack(ARGV, firstOwn)
if not asExpected(tonumber(lastValue)) then return difference() end
local refused = refusal(bytes, lastBit)
if refused then return success(refused) end
for i = lastValue + 1, header and #KEYS - 1 or #KEYS do call('UNLINK', KEYS[i]) end
if header then
  if call('EXISTS', KEYS[#KEYS]) == 1 then call('UNLINK', KEYS[#KEYS]) end
  allocate(KEYS[#KEYS], header, lastOffset)
  setExpiry(KEYS[#KEYS], call('PTTL', stateKey))
end
call('HSET', stateKey, 'revision', newRevision, 'layout', layout, 'room', newRoom ~= '' and newRoom or room)
return written('')
`)

// expiredLayers lists the layers that are still stored, but whose time is up.
func (s *redisShard) expiredLayers(v *shardView) []storedLayer {
	inUse := func(layer storedLayer) bool { return slices.Contains(v.keys, layer.key) }
	return slices.DeleteFunc(s.group.layersOf(v.stored), inUse)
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
func (l shardLayout) withNextLayer(plan growth) (next shardLayout, ok bool) {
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
	l.Current.Layers = append(layers, layerWith(h))
	l.Current.Capacity = capacity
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
