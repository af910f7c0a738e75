package bloomfilter

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// CreateRedisFilter makes an empty filter under name, or joins the one that is
// there. If part of that is gone, as after an eviction, it makes the missing parts
// again, empty, and keeps the others. Open handles then give [ErrRolledBack].
//
// Of any number of racing calls that make or mend a filter, exactly one reports
// created. That means that keys may be missing, so fill it. A call that fails may
// have done the work, so take the next one that succeeds for created too.
//
// A filter with other parameters gives [ErrIncompatible]. [WithMaxBytes], which
// needs [WithWindow], is not one of those: it sets the cap for every handle.
//
// A value that is not part of a filter, or is damaged, gives [ErrLost] and stays as it
// is. A filter that would not fit within the server's limits gives [ErrTooLarge].
func CreateRedisFilter(ctx context.Context, do RedisDo, name string, expectedInsertions int, errorRate float64, options ...Option) (f *RedisFilter, created bool, err error) {
	c, err := planCreation(name, expectedInsertions, errorRate, options)
	if err != nil {
		return nil, false, err
	}
	c.do = do
	f, err = c.run(ctx)
	if err != nil {
		return nil, false, err
	}
	if f.description.plain() {
		return f, f.shards[0].expect().id == c.token, nil
	}
	return f, f.description.creator == c.token, nil
}

// A creation is one call of CreateRedisFilter.
type creation struct {
	do       RedisDo
	name     string
	want     redisParameters
	maxBytes int64
	token    string
	undone   bool // whether it has deleted what it began
}

func planCreation(name string, keys int, rate float64, list []Option) (*creation, error) {
	o, err := applyOptions(list, "CreateRedisFilter", shardsOption|windowOption|maxBytesOption)
	if err != nil {
		return nil, err
	}
	want, err := planParameters(keys, rate, o)
	if err != nil {
		return nil, err
	}
	if o.maxBytes != 0 {
		if want.window == 0 {
			return nil, errorf(ErrInvalidArgument, "WithMaxBytes needs WithWindow, since no other RedisFilter grows")
		}
		plan := want.growth(o.maxBytes)
		if first := 8 * plan.design(0).words(plan.keys); first > plan.maxBytes {
			return nil, errorf(ErrTooLarge, "two windows of the expected keys need %d bytes, over the limit of %d; raise the rate or WithMaxBytes", 2*first*int64(want.shards), o.maxBytes)
		}
	}
	return &creation{name: name, want: want, maxBytes: o.maxBytes, token: newToken()}, nil
}

func planParameters(keys int, rate float64, o options) (redisParameters, error) {
	p := redisParameters{shards: 1}
	if err := checkPlan(keys, rate); err != nil {
		return p, err
	}
	if o.given&shardsOption != 0 {
		if o.shards < 1 || o.shards > maxShards {
			return p, errorf(ErrInvalidArgument, "shard count is %d, and must be from 1 to %d", o.shards, maxShards)
		}
		p.shards = o.shards
	}
	if o.given&windowOption != 0 {
		if err := checkWindow(o.window); err != nil {
			return p, err
		}
		p.window = min(int64((o.window-1)/time.Microsecond+1), maxWindow)
		rate /= 2 // for each of two generations
	}
	bitSize, hashes, err := plan((keys-1)/p.shards+1, rate)
	if err != nil {
		return p, err
	}
	words := wordsFor(bitSize)
	p.header = header{mitz64, hashes, int(words)}
	return p, checkRedisSize(snapshotSize(words))
}

func checkRedisSize(size int64) error {
	if size > maxRedisValue {
		return errorf(ErrTooLarge, "%d bytes is over Redis's limit of %d for one value; spread the keys with WithShards", size, maxRedisValue)
	}
	return nil
}

// run takes steps until the filter is open.
//
// Many calls can run at once, and one can take over from another that died. A step
// counts only if the description is the same after it. Otherwise another call may have
// changed what the step saw, and neither its handle nor its error means anything.
func (c *creation) run(ctx context.Context) (*RedisFilter, error) {
	found, err := readDescription(ctx, c.do, c.name)
	if err != nil {
		return nil, err
	}
	const maxSteps = 20
	for range maxSteps {
		f, stepErr := c.step(ctx, found)
		if c.undone {
			return nil, stepErr
		}
		before := found
		found, err = readDescription(ctx, c.do, c.name)
		if err != nil {
			return nil, cmp.Or(stepErr, err)
		}
		if found == before && (f != nil || stepErr != nil) {
			return f, stepErr
		}
	}
	return nil, errorf(ErrLost, "%q is evicted or deleted as soon as it is made; give Redis more memory, or a policy that spares keys with no expiry", c.name)
}

// step returns a handle, or nil if there is more to do.
func (c *creation) step(ctx context.Context, found redisDescription) (*RedisFilter, error) {
	switch {
	case found.stage == absent:
		return nil, c.begin(ctx)
	case found.redisParameters != c.want:
		return nil, c.incompatible(found)
	case found.stage == creating && found.version == 1:
		return nil, c.takeOverFromVersion1(ctx, found)
	case found.stage == creating:
		return nil, c.finish(ctx, found)
	case found.needsMigration():
		_, err := migration{do: c.do, allowsGaps: true}.run(ctx, found)
		return nil, err
	}
	f, err := c.join(ctx, found)
	if errors.Is(err, ErrLost) && !found.plain() {
		return nil, c.beginMending(ctx, found)
	}
	if errors.Is(err, ErrRolledBack) { // an older handle noticed a loss just now
		return nil, nil
	}
	return f, err
}

func (c *creation) incompatible(found redisDescription) error {
	advice := "open it with OpenRedisFilter, or use another name"
	if found.stage == creating {
		advice = "it is unfinished, so unless another process is creating it just now, call DeleteRedisFilter"
	}
	return errorf(ErrIncompatible, "Redis has %q with %v, and this call asks for %v; %s", c.name, found.redisParameters, c.want, advice)
}

// join opens a filter that is ready, and gives it this call's cap.
func (c *creation) join(ctx context.Context, found redisDescription) (*RedisFilter, error) {
	f, err := openDescribed(ctx, c.do, found)
	if err != nil {
		return nil, err
	}
	err = inParallel(len(f.shards), func(i int) error {
		if c.maxBytes != 0 {
			if err := f.shards[i].setCap(ctx, c.maxBytes); err != nil {
				return err
			}
		}
		return f.shards[i].reviewOverfull(ctx)
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// begin makes a plain filter, or the description of any other. If a filter of the
// wanted shape has only lost its description, the new one takes over its shards.
func (c *creation) begin(ctx context.Context) error {
	leftover, err := findShard(ctx, c.do, c.name)
	if err != nil {
		return err
	}
	unfinished := c.unfinished()
	if c.couldOwn(leftover) {
		unfinished.creation = leftover.Creation
	}
	if err := c.checkBeginning(ctx, unfinished); err != nil {
		return err
	}
	// If a racing call has begun, the shard that was seen is its.
	if found, err := readDescription(ctx, c.do, c.name); err != nil || found.stage != absent {
		return err
	}
	if !c.couldOwn(leftover) { // and its handles must not go on
		if err := deleteShards(ctx, c.do, c.name, leftover.Shards, leftover.Creation); err != nil {
			return err
		}
	}
	if c.want.plain() {
		return c.createPlain(ctx)
	}
	return swapDescription(ctx, c.do, redisDescription{name: c.name}, unfinished)
}

// couldOwn reports whether a shard's layout suits the wanted filter. The layers of a
// window describe themselves, so any size will do there.
func (c *creation) couldOwn(l shardLayout) bool {
	if l.Shards != c.want.shards || c.want.plain() {
		return false
	}
	if c.want.window != 0 {
		return l.Start != 0
	}
	return l.Start == 0 && slices.Equal(l.Current.Layers, []redisLayer{layerWith(c.want.header)})
}

func (c *creation) unfinished() redisDescription {
	return redisDescription{c.name, c.want, creating, int(redisFormat.version), c.token, c.token}
}

// checkBeginning refuses what could not be finished, before anything is written.
func (c *creation) checkBeginning(ctx context.Context, unfinished redisDescription) error {
	if c.want.plain() {
		return nil // its one script checks for itself
	}
	_, err := c.planRepairs(ctx, unfinished)
	return err
}

func (c *creation) createPlain(ctx context.Context) error {
	group := plainKeyGroup(c.name)
	value := storedLayer{c.name, c.want.header}
	need := allocationFor(value)
	args := append(need.args(), c.token, value.text(), value.lastOffset())
	return c.allocator(group).run(ctx, need, func() error {
		return refusalIn(createPlainScript.run(ctx, c.do, group.home, []string{group.state()}, args...))
	})
}

// createPlainScript makes the value and its state, unless there is a value. They keep the
// expiry of a state that was left, unless that is about to follow a value which has expired.
var createPlainScript = newScript(luaAllocate + luaSetExpiry + `
local stateKey = unpack(KEYS)
local bytes, lastBit, token, header, lastOffset = unpack(ARGV)
if redis.call('EXISTS', home) == 1 then return unlessReplica('') end
local refused = refusal(bytes, lastBit)
if refused then return unlessReplica(refused) end
local left = redis.call('PTTL', stateKey)
allocate(home, header, lastOffset)
redis.call('UNLINK', stateKey)
redis.call('HSET', stateKey, 'id', token)
if left > 1000 then
  redis.call('HSET', stateKey, 'expires', '1')
  setExpiry(stateKey, left)
  setExpiry(home, left)
end
return ''
`)

// allocator counts nothing as the filter's own, since planRepairs has allowed for that.
func (c *creation) allocator(group keyGroup) *allocator {
	nothing := func(context.Context) (footprint, error) { return footprint{}, nil }
	return &allocator{do: c.do, group: group, own: nothing}
}
