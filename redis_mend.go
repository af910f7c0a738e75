package bloomfilter

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
)

// This file makes the parts that a filter with shards or a window lacks. A new filter
// lacks them all.
//
// The description says "creating" meanwhile, so nobody can open the filter. Every shard
// gets a new identity in the same step as its missing parts, so no open handle can take
// an empty part for a full one.

// A repair is what one shard needs.
type repair struct {
	found   survey
	layout  shardLayout
	room    string // of the newest layer, or "" to leave that as it is
	missing []storedLayer
	stale   []string // keys that another filter left
}

// beginMending marks a filter as unfinished, if it can be mended.
func (c *creation) beginMending(ctx context.Context, found redisDescription) error {
	repairs, err := c.planRepairs(ctx, found)
	if err != nil {
		return err
	}
	lacksAPart := func(r repair) bool { return len(r.missing) > 0 || r.found.layout.Creation != found.creation }
	if !slices.ContainsFunc(repairs, lacksAPart) {
		return nil // its time was up, or another call was first
	}
	unfinished := c.unfinished()
	unfinished.creation = found.creation
	return swapDescription(ctx, c.do, found, unfinished)
}

// finish repairs every shard, and marks the filter as ready.
func (c *creation) finish(ctx context.Context, unfinished redisDescription) error {
	repairs, planErr := c.planRepairs(ctx, unfinished)
	// If the filter is ready by now, what was surveyed may be in use.
	if found, err := readDescription(ctx, c.do, c.name); err != nil || found != unfinished {
		return err
	}
	if planErr != nil {
		return planErr
	}
	expiresIn := int64(-1)
	for _, r := range repairs {
		expiresIn = max(expiresIn, r.found.expiresIn)
	}
	for _, r := range repairs {
		err := c.apply(ctx, r, unfinished.creator, expiresIn)
		if err == errChanged {
			return nil // so survey again
		}
		if errors.Is(err, ErrTooLarge) && unfinished.creation == c.token {
			return errors.Join(err, c.undo(ctx, unfinished))
		}
		if err != nil {
			return err
		}
	}
	finished := unfinished
	finished.stage = ready
	finished.creator = c.token
	return swapDescription(ctx, c.do, unfinished, finished)
}

// undo frees a new filter that this call began, and that has turned out not to fit.
func (c *creation) undo(ctx context.Context, unfinished redisDescription) error {
	if found, err := readDescription(ctx, c.do, c.name); err != nil || found != unfinished {
		return err
	}
	c.undone = true
	return DeleteRedisFilter(ctx, c.do, c.name)
}

// planRepairs changes nothing. It refuses a value that is not ours, and parts that cannot fit.
func (c *creation) planRepairs(ctx context.Context, d redisDescription) ([]repair, error) {
	surveys := make([]survey, d.shards)
	err := inParallel(d.shards, func(i int) (err error) {
		surveys[i], err = surveyShard(ctx, c.do, shardKeyGroup(c.name, i))
		return err
	})
	if err != nil {
		return nil, err
	}
	blank := shardLayout{Creation: d.creation, Shards: d.shards}
	for _, found := range surveys {
		if found.layout.Creation == d.creation {
			blank.MaxBytes = found.layout.MaxBytes
		}
	}
	blank.MaxBytes = cmp.Or(c.maxBytes, blank.MaxBytes)

	repairs := make([]repair, d.shards)
	for i, found := range surveys {
		repairs[i], err = c.planRepair(found, blank)
		if err != nil {
			return nil, err
		}
	}
	return repairs, c.checkMemory(ctx, repairs)
}

// planRepair gives a shard that has no state a layout that starts as blank.
func (c *creation) planRepair(found survey, blank shardLayout) (repair, error) {
	r := repair{found: found, layout: found.layout}
	switch {
	case found.layout.Creation == blank.Creation:
	case found.hasState && found.layout.Creation == "":
		return r, c.damaged(found.group.state())
	case len(found.foreign) > 0:
		return r, c.damaged(slices.Min(slices.Collect(maps.Keys(found.foreign))))
	case !found.hasState && c.canKeep(found):
		r.layout, r.room = c.layoutAround(found, blank)
	default:
		r.layout, r.room = c.firstLayout(blank, found.now)
		r.stale = slices.Collect(maps.Keys(found.layers))
		if found.hasState {
			r.stale = append(r.stale, found.group.state())
		}
		r.missing = found.group.layersOf(r.layout)
		return r, nil
	}

	inUse := r.layout
	if c.want.window != 0 {
		inUse, _ = r.layout.at(found.now, c.want.windowDuration())
	}
	for i, layer := range found.group.layersOf(inUse) {
		stored, exists := found.layers[layer.key]
		if found.foreign[layer.key] || exists && stored.header != layer.header {
			return r, c.damaged(layer.key)
		}
		if !exists {
			r.missing = append(r.missing, layer)
		}
		if !exists && i == 0 && inUse.Current.Capacity > 0 { // the newest layer has all its room again
			r.room = decimal(inUse.Current.Capacity)
		}
	}
	return r, nil
}

func (c *creation) damaged(key string) error {
	return errorf(ErrLost, "%q is damaged, or is not part of a filter, and is left as it is; use another name than %q, or call DeleteRedisFilter", key, c.name)
}

// firstLayout returns a new shard's layout, and the room in its one layer.
func (c *creation) firstLayout(l shardLayout, now int64) (_ shardLayout, room string) {
	if c.want.window == 0 {
		l.Current.Layers = []redisLayer{layerWith(c.want.header)}
		return l, decimal(noRoomLimit)
	}
	l.Start = now
	l, _ = l.withNextLayer(c.want.growth(l.MaxBytes)) // the first layer always fits the cap
	return l, decimal(l.Current.Capacity)
}

// canKeep reports whether a shard that has lost its state has layers that suit the filter.
func (c *creation) canKeep(found survey) bool {
	if c.want.window != 0 {
		return len(found.layers) > 0
	}
	return found.layers[found.group.layer(0, 0)].header == c.want.header
}

// layoutAround is firstLayout for layers that have outlived their state. Nothing says how old
// they are, so their window starts now, and none is dropped before that ends.
func (c *creation) layoutAround(found survey, l shardLayout) (_ shardLayout, room string) {
	if c.want.window == 0 {
		return c.firstLayout(l, found.now)
	}
	plan := c.want.growth(l.MaxBytes)
	l.Start = found.now
	if found.generationAt(0, plan).Layers == nil {
		l.Side = 1
	}
	l.Current = found.generationAt(l.Side, plan)
	l.Older = found.generationAt(1-l.Side, plan)
	newest := found.layers[found.group.layersOf(l)[0].key]
	return l, decimal(max(0, l.Current.Capacity-newest.count()))
}

// generationAt describes the layers that one side has. A gap gets the smallest layer.
func (s survey) generationAt(side int, plan growth) (g redisGeneration) {
	for index := range maxRedisLayers {
		layer, exists := s.layers[s.group.layer(side, index)]
		if !exists {
			continue
		}
		for len(g.Layers) < index {
			g.Layers = append(g.Layers, layerWith(header{blocked, blockWords, blockWords}))
		}
		g.Layers = append(g.Layers, layerWith(layer.header))
		g.Capacity = min(max(1, plan.design(index).capacity(int64(layer.words))), layer.bitSize())
	}
	g.Overfull = !s.canStillHold(plan, side, g)
	return g
}

// checkMemory refuses repairs that one of the servers has no room for.
func (c *creation) checkMemory(ctx context.Context, repairs []repair) error {
	needed := map[string][]storedLayer{} // by server
	own := map[string]footprint{}
	memories := map[string]serverMemory{}
	for _, r := range repairs {
		memory, err := readMemory(ctx, c.do, r.found.group, allocationFor(r.missing...))
		if err != nil {
			return err
		}
		server := memory.runID
		memories[server] = memory
		needed[server] = append(needed[server], r.missing...)
		if c.want.window != 0 && len(r.found.layers) == 0 { // a new shard will have two generations
			needed[server] = append(needed[server], r.missing...)
		}
		kept := own[server]
		for _, layer := range r.found.layers {
			kept.add(layer.header)
		}
		kept.keys += 2 // the state, and perhaps the description
		own[server] = kept
	}
	for server, layers := range needed {
		if err := memories[server].check(allocationFor(layers...).bytes, own[server]); err != nil && layers != nil {
			return err
		}
	}
	return nil
}

// apply gives a shard its missing parts and an identity, unless another call has.
func (c *creation) apply(ctx context.Context, r repair, id string, expiresIn int64) error {
	if r.found.id == id && len(r.missing) == 0 {
		return nil
	}
	group := r.found.group
	need := allocationFor(r.missing...)
	surveyedRevision, newRevision := r.found.revision, newToken()
	keys := []string{group.state()}
	args := append(need.args(), surveyedRevision, id, newRevision, r.layout.text(), r.room, decimal(expiresIn))
	for _, layer := range r.missing {
		keys = append(keys, layer.key)
		args = append(args, layer.text(), layer.lastOffset())
	}
	keys = append(keys, r.stale...)
	return c.allocator(group).run(ctx, need, func() error {
		outcome, err := repairScript.run(ctx, c.do, group.home, keys, args...)
		if outcome == "changed" {
			return errChanged
		}
		return refusalIn(outcome, err)
	})
}

// repairScript takes the state, the missing layers, and then keys to free. After its named
// arguments come a header and a last offset for each of those layers.
var repairScript = newScript(luaAllocate + luaSetExpiry + `
local bytes, lastBit, surveyedRevision, id, newRevision, layout, room, expiresIn = unpack(ARGV)
local stateKey, layers = KEYS[1], {unpack(ARGV, 9)}
local state = redis.call('HMGET', stateKey, 'id', 'revision')
if (state[2] or '') ~= surveyedRevision then return unlessReplica(state[1] == id and '' or 'changed') end
local refused = refusal(bytes, lastBit)
if refused then return unlessReplica(refused) end
local missing = #layers / 2
for i = 2 + missing, #KEYS do redis.call('UNLINK', KEYS[i]) end
for i = 1, missing do
  allocate(KEYS[1 + i], layers[2 * i - 1], layers[2 * i])
  setExpiry(KEYS[1 + i], tonumber(expiresIn))
end
redis.call('HSET', stateKey, 'id', id, 'revision', newRevision, 'layout', layout)
if room ~= '' then redis.call('HSET', stateKey, 'room', room) end
setExpiry(stateKey, tonumber(expiresIn))
setExpiry(home, tonumber(expiresIn))
return ''
`)
