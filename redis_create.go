package bloomfilter

import (
	"context"
	"strings"
	"sync/atomic"
	"time"
)

// CreateRedisFilter makes an empty filter under name, or joins the one that is
// there. Of any number of racing calls, exactly one reports created, which means
// that the filter starts empty.
//
// A filter with other parameters gives [ErrIncompatible]. [WithMaxBytes], which
// needs [WithWindow], is not one of those: it sets the cap for every handle.
//
// Anything else under the name, or a filter of which part is lost, gives [ErrLost]
// and stays as it is. A filter that would not fit within the server's maxmemory
// gives [ErrTooLarge].
func CreateRedisFilter(ctx context.Context, do RedisDo, name string, expectedInsertions int, errorRate float64, options ...Option) (f *RedisFilter, created bool, err error) {
	c, err := planCreation(name, expectedInsertions, errorRate, options)
	if err != nil {
		return nil, false, err
	}
	c.do = do
	found, err := c.createUnlessReady(ctx)
	if err != nil {
		return nil, false, err
	}
	f, err = openDescribed(ctx, do, found)
	if err != nil {
		return nil, false, err
	}
	if c.maxBytes != 0 {
		err := inParallel(len(f.shards), func(i int) error { return f.shards[i].setCap(ctx, c.maxBytes) })
		if err != nil {
			return nil, false, err
		}
	}
	if found.plain() {
		return f, f.shards[0].expect().id == c.token, nil
	}
	return f, found.creator == c.token, nil
}

// OpenRedisFilter joins the filter under name, whatever its parameters. If there
// is none it gives [ErrLost]. It accepts the keys that are there, so it is also
// the way on from [ErrRolledBack].
func OpenRedisFilter(ctx context.Context, do RedisDo, name string) (*RedisFilter, error) {
	found, err := readDescription(ctx, do, name)
	if err != nil {
		return nil, err
	}
	if found.stage == absent || found.stage == creating {
		return nil, errorf(ErrLost, "Redis has no finished filter under %q; publish a snapshot there, or call CreateRedisFilter", name)
	}
	return openDescribed(ctx, do, found)
}

func openDescribed(ctx context.Context, do RedisDo, d redisDescription) (*RedisFilter, error) {
	d, err := migrateVersion1(ctx, do, d)
	if err != nil {
		return nil, err
	}
	f := newRedisFilter(do, d)
	err = inParallel(len(f.shards), func(i int) error { return f.shards[i].open(ctx) })
	if err != nil {
		return nil, err
	}
	return f, nil
}

func newRedisFilter(do RedisDo, d redisDescription) *RedisFilter {
	f := &RedisFilter{do: do, description: d, rolledBack: new(atomic.Bool)}
	for i := 0; i < d.shards; i++ {
		f.shards = append(f.shards, newRedisShard(f, i))
	}
	return f
}

// A creation is one call of CreateRedisFilter.
type creation struct {
	do       RedisDo
	name     string
	want     redisParameters
	maxBytes int64
	token    string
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

// createUnlessReady returns the description of a filter that can be opened.
//
// Many calls can run it at once, and one can take over from another that died.
// Each step makes only what is missing, and then looks again at what is there.
func (c *creation) createUnlessReady(ctx context.Context) (redisDescription, error) {
	const maxSteps = 10
	for range maxSteps {
		found, err := readDescription(ctx, c.do, c.name)
		switch {
		case err != nil:
			return found, err
		case found.stage == absent:
			err = c.begin(ctx)
		case found.redisParameters != c.want:
			return found, c.incompatible(found)
		case found.stage == creating && found.version == 1:
			err = c.takeOverFromVersion1(ctx, found)
		case found.stage == creating:
			err = c.finish(ctx, found)
		default:
			return found, nil
		}
		if err != nil {
			return found, err
		}
	}
	return redisDescription{}, errorf(ErrLost, "%q is evicted or deleted as soon as it is made; give Redis more memory, or a policy that spares keys with no expiry", c.name)
}

func (c *creation) incompatible(found redisDescription) error {
	advice := "open it with OpenRedisFilter, or use another name"
	if found.stage == creating {
		advice = "it is unfinished, so unless another process is creating it just now, call DeleteRedisFilter"
	}
	return errorf(ErrIncompatible, "Redis has %q with %v, and this call asks for %v; %s", c.name, found.redisParameters, c.want, advice)
}

// begin makes a plain filter, or the description of any other.
func (c *creation) begin(ctx context.Context) error {
	leftover, err := findShard(ctx, c.do, c.name)
	if err != nil {
		return err
	}
	memoryErr := c.checkMemory(ctx)
	// If a racing call has begun, the shard and the memory that were seen are its.
	if found, err := readDescription(ctx, c.do, c.name); err != nil || found.stage != absent {
		return err
	}
	if leftover.Shards == c.want.shards && !c.want.plain() {
		return partlyLost(c.name) // and filling the gaps would hide that
	}
	if memoryErr != nil {
		return memoryErr
	}
	// A filter with other shards has lost its description. Its handles must not go on.
	if err := deleteShards(ctx, c.do, c.name, leftover.Shards, leftover.Creation); err != nil {
		return err
	}
	if c.want.plain() {
		keys := []string{plainPrefix(c.name).state(), c.name}
		_, err := createPlainScript.run(ctx, c.do, keys, c.token, c.want.header.text(), c.want.header.lastOffset())
		return err
	}
	return swapDescription(ctx, c.do, redisDescription{name: c.name}, c.unfinished())
}

// createPlainScript makes the value and its state, unless there is a value.
var createPlainScript = newScript(luaAllocate + `
local stateKey, value = unpack(KEYS)
local token, header, lastOffset = unpack(ARGV)
if redis.call('EXISTS', value) == 0 then
  allocate(value, header, lastOffset)
  redis.call('UNLINK', stateKey)
  redis.call('HSET', stateKey, 'id', token)
end
return ''
`)

func (c *creation) unfinished() redisDescription {
	return redisDescription{c.name, c.want, creating, int(redisFormat.version), c.token, c.token}
}

// firstLayout returns a new shard's layout, and the room in its one layer.
func (c *creation) firstLayout(creation string, now int64) (l shardLayout, room int64) {
	l = shardLayout{Creation: creation, Shards: c.want.shards}
	if c.want.window == 0 {
		l.Current.Layers = []redisLayer{{Hashes: c.want.header.hashes, Words: c.want.header.words}}
		return l, noRoomLimit
	}
	l.MaxBytes = c.maxBytes
	l.Start = now
	l, _ = l.withNextLayer(c.want) // the first layer always fits
	return l, l.Current.Capacity
}

// checkMemory refuses a filter that one of its servers has no room for. On a
// server that may evict any key, it can have the room of all the others.
func (c *creation) checkMemory(ctx context.Context) error {
	first, _ := c.firstLayout("", 0)
	perShard := allocatedSize(first.Current.newest().size())
	if c.want.window != 0 {
		perShard *= 2
	}
	needed := map[string]int64{} // by server
	for i := 0; i < c.want.shards; i++ {
		memory, err := readMemory(ctx, c.do, shardPrefix(c.name, i).state())
		if err != nil {
			return err
		}
		if memory.evictsAnyKey {
			memory.used = memory.overhead
		}
		needed[memory.runID] += perShard
		if err := memory.check(needed[memory.runID]); err != nil {
			return err
		}
	}
	return nil
}

// finish makes the shards that are missing, and marks the filter as ready.
func (c *creation) finish(ctx context.Context, unfinished redisDescription) error {
	now, _, err := peekShard(ctx, c.do, c.name, 0)
	if err != nil {
		return err
	}
	layout, room := c.firstLayout(unfinished.creation, now)
	h := layout.Current.newest()
	for i := 0; i < unfinished.shards; i++ {
		keys := shardPrefix(c.name, i).allShardKeys()
		text, err := createShardScript.run(ctx, c.do, keys, unfinished.creation, layout.text(), decimal(room), h.text(), h.lastOffset())
		if err != nil {
			return err
		}
		if found, _ := parseLayout(text); found.Creation != unfinished.creation {
			return c.removeStrayShards(ctx, unfinished, found)
		}
	}
	finished := unfinished
	finished.stage = ready
	finished.creator = c.token
	return swapDescription(ctx, c.do, unfinished, finished)
}

// createShardScript takes the state and every key that a layer can have. It answers
// the layout that the shard then has.
var createShardScript = newScript(luaAllocate + `
local stateKey, firstLayer = unpack(KEYS)
local creation, layout, room, header, lastOffset = unpack(ARGV)
local stored = redis.call('HGET', stateKey, 'layout')
if stored then return stored end
redis.call('HSET', stateKey, 'id', creation, 'revision', creation, 'layout', layout, 'room', room)
redis.call('UNLINK', unpack(KEYS, 2))
allocate(firstLayer, header, lastOffset)
return layout
`)

// removeStrayShards removes the shards of another creation, unless it is this
// call that is out of date.
func (c *creation) removeStrayShards(ctx context.Context, unfinished redisDescription, stray shardLayout) error {
	if found, err := readDescription(ctx, c.do, c.name); err != nil || found != unfinished {
		return err
	}
	if stray.Creation == "" {
		return partlyLost(c.name)
	}
	return deleteShards(ctx, c.do, c.name, stray.Shards, stray.Creation)
}

// peekShard returns the server's time and a shard's layout, which is zero if it has none.
func peekShard(ctx context.Context, do RedisDo, name string, shard int) (now int64, l shardLayout, err error) {
	reply, err := peekShardScript.run(ctx, do, []string{shardPrefix(name, shard).state()})
	if err != nil {
		return 0, shardLayout{}, err
	}
	microseconds, text, _ := strings.Cut(reply, " ")
	l, ok := parseLayout(text)
	if !ok {
		l = shardLayout{}
	}
	return parseNumber(microseconds), l, nil
}

// peekShardScript answers the server's time in microseconds, a space, and a
// shard's layout if it has one.
var peekShardScript = newScript(`
local time = redis.call('TIME')
local layout = redis.pcall('HGET', KEYS[1], 'layout')
return string.format('%d ', time[1] * 1e6 + time[2]) .. (type(layout) == 'string' and layout or '')
`)

// searchedShards is how many shards are tried when the description is gone. Any
// one of them says how many there are.
const searchedShards = 16

// findShard returns the layout of any shard under a name, or a zero one.
func findShard(ctx context.Context, do RedisDo, name string) (shardLayout, error) {
	for i := range searchedShards {
		_, l, err := peekShard(ctx, do, name, i)
		if err != nil || l.Shards > 0 {
			return l, err
		}
	}
	return shardLayout{}, nil
}
