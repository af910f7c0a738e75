package bloomfilter

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
)

// This file moves a filter with shards or a window from version 1 of the layout to
// the present one, by renaming its values. A plain filter is the same in both.

func (d redisDescription) version1Text() string {
	return fmt.Sprintf(parametersForm+" ready=%t", 1, d.shards, d.window, d.header.hashes, d.header.words, d.stage == ready)
}

func version1Stage(text string) creationStage {
	if strings.HasSuffix(text, " ready=true") {
		return ready
	}
	return creating
}

// version1Keys lists the keys that a shard had: its value without a window, and
// its two values and its clock with one. They lie in the same slot as its present keys.
func version1Keys(name string, shard, shards int) []string {
	anchor := shardAnchor(name, shard)
	if _, ok := hashTag(anchor); !ok {
		anchor = "{" + anchor + "}"
	}
	key := fmt.Sprintf("%s:%d/%d", anchor, shard, shards)
	return []string{key, key + ":a", key + ":b", key + ":clock"}
}

func (d redisDescription) needsMigration() bool {
	return d.version == 1 && d.stage == ready || d.stage == migrating
}

// A migration moves a filter to the present layout.
//
// Many can run at once, and one can take over from another that died. The description
// says that a migration is under way, and each shard moves in one step. Every such step is
// rehearsed first, so that a migration which cannot finish changes nothing.
type migration struct {
	do         RedisDo
	allowsGaps bool // for a caller that will make the parts that are gone
}

// run returns the description of a filter in the present layout.
func (m migration) run(ctx context.Context, d redisDescription) (redisDescription, error) {
	for d.needsMigration() {
		stageErr := m.runStage(ctx, d)
		next, err := readDescription(ctx, m.do, d.name)
		if err != nil || stageErr != nil && next == d {
			return d, cmp.Or(stageErr, err)
		}
		d = next
	}
	if d.stage != ready {
		return d, errorf(ErrLost, "%q was deleted or is being mended; call CreateRedisFilter", d.name)
	}
	return d, nil
}

// What migrateScript is to do with a shard.
const (
	rehearse = "rehearse"
	move     = "move"
)

// runStage does the work of a stage, and stores the description of the next.
func (m migration) runStage(ctx context.Context, d redisDescription) error {
	next := d
	mode := move
	if d.stage == migrating {
		next.stage = ready
	} else {
		token := newToken()
		next = redisDescription{d.name, d.redisParameters, migrating, int(redisFormat.version), token, token}
		mode = rehearse
	}
	if err := inParallel(d.shards, func(i int) error { return m.shard(ctx, next, i, mode) }); err != nil {
		return err
	}
	return swapDescription(ctx, m.do, d, next)
}

// shard looks at the old keys where the earlier release put them, and then runs the script
// where the new ones belong. It tries again if the two see different things, as when the
// earlier release rotates the shard meanwhile. If they always do, those are two servers.
func (m migration) shard(ctx context.Context, d redisDescription, shard int, mode string) error {
	old := version1Keys(d.name, shard, d.shards)
	group := shardKeyGroup(d.name, shard)
	const attempts, bytesPerState = 5, 512
	for range attempts {
		reply, err := readVersion1Script.run(ctx, m.do, old[0], old)
		if err != nil {
			return err
		}
		seen, sample, _ := strings.Cut(reply, " ")
		_, clock, _ := strings.Cut(seen, ":")
		layout, room, from := d.version1Layout(old, clock, sample)
		keys := append([]string{group.state()}, old...)
		for side, key := range from {
			keys = append(keys, key, group.layer(side, 0))
		}
		expectedSignature := signature(d.header.text(), d.header.size())
		gaps := strconv.FormatBool(m.allowsGaps)
		bytes := decimal(int64(bytesPerState * d.shards))
		outcome, err := migrateScript.run(ctx, m.do, group.home, keys, mode, gaps, bytes, seen, expectedSignature, d.creation, layout, decimal(room))
		switch outcome {
		case "changed":
			continue
		case "lost":
			return partlyLost(d.name)
		case "damaged":
			return notAFilter(d.name)
		}
		return refusalIn(outcome, err)
	}
	return errorf(ErrIncompatible, "%q is in the first layout, and this client sends its shard %d to another server in the present one, as a ring may; "+
		"fill a filter under another name, and remove this one with DeleteRedisFilter", d.name, shard)
}

// version1Layout returns a shard's layout and room, and the old keys of its current
// value and of any older one that still counts. A window that has lost its clock has no layout.
func (d redisDescription) version1Layout(old []string, clock, sample string) (layout string, room int64, from []string) {
	oneLayer := []redisLayer{layerWith(d.header)}
	l := shardLayout{Creation: d.creation, Shards: d.shards, Current: redisGeneration{Layers: oneLayer}}
	if d.window == 0 {
		return l.text(), noRoomLimit, old[:1]
	}
	var side, kept, wiped int64
	fmt.Sscanf(clock, "%d,%d,%d,%d,%d,%d,%d", &l.Start, &l.Generation, &l.FormerStart, &l.GraceRotations, &side, &kept, &wiped)
	current, older := old[1], old[2]
	switch side {
	case 1:
	case 2:
		current, older = older, current
	default:
		return "", 0, []string{current, older}
	}
	from = []string{current}
	if kept == 1 && wiped == 0 { // a wipe began only once the older value had expired
		l.Older.Layers = oneLayer
		from = append(from, older)
	}

	// Version 1 counted no keys. A value has room until half its bits are set.
	var sampleSet, sampleBits int64
	fmt.Sscan(sample, &sampleSet, &sampleBits)
	l.Current.Capacity = sampled(d.header, 1, 2).count()
	room = max(0, l.Current.Capacity-sampled(d.header, sampleSet, sampleBits).count())
	return l.text(), room, from
}

// takeOverFromVersion1 starts again on a filter that the earlier release left
// unfinished, and that therefore has no keys.
func (c *creation) takeOverFromVersion1(ctx context.Context, found redisDescription) error {
	if err := swapDescription(ctx, c.do, found, c.unfinished()); err != nil {
		return err
	}
	if now, err := readDescription(ctx, c.do, c.name); err != nil || now.creation != c.token {
		return err
	}
	return deleteVersion1(ctx, c.do, c.name, found.shards)
}

func deleteVersion1(ctx context.Context, do RedisDo, name string, shards int) error {
	for i := shards - 1; i >= 0; i-- {
		old := version1Keys(name, i, shards)
		if _, err := deleteScript.run(ctx, do, old[0], old); err != nil {
			return err
		}
	}
	return nil
}

// luaVersion1 says how many of a shard's old keys exist and, after a colon, what its clock reads.
const luaVersion1 = `
local function look(plain, a, b, clock)
  local count = string.format('%d:', redis.call('EXISTS', plain, a, b, clock))
  local fields = redis.call('HMGET', clock, 'start', 'generation', 'resume', 'doubt', 'side', 'kept', 'wiped')
  for i = 1, 7 do
    if not fields[i] then return count end
  end
  return count .. table.concat(fields, ','), tonumber(fields[5])
end
`

// readVersion1Script takes a shard's old keys. It answers what it sees and, with a clock,
// how many bits are set of how many at the start of the current value.
var readVersion1Script = newScript(luaVersion1 + `
local seen, side = look(unpack(KEYS))
if side ~= 1 and side ~= 2 then return unlessReplica(seen) end
local value = KEYS[1 + side]
local size = math.min(redis.call('STRLEN', value), 1048576)
return unlessReplica(string.format('%s %d %d', seen, redis.call('BITCOUNT', value, '6', '1048575'), 8 * (size - 6)))
`)

// migrateScript takes the new state, the four old keys, and the old and new key of each
// value to keep. A rehearsal runs the same commands to no effect, so that it meets any
// refusal. A move starts with commands that a full server allows, which then lets it finish.
var migrateScript = newScript(luaVersion1 + luaAllocate + luaSetExpiry + `
local mode, gaps, bytes, seen, expectedSignature, creation, layout, room = unpack(ARGV)
local stateKey = KEYS[1]
if redis.call('EXISTS', stateKey) == 1 then return unlessReplica('') end
if look(unpack(KEYS, 2, 5)) ~= seen then return unlessReplica('changed') end
local moves, whole, expiresIn = {}, layout ~= '', -1
for i = 6, #KEYS, 2 do
  if redis.call('EXISTS', KEYS[i]) == 1 then
    local signature = redis.call('GETRANGE', KEYS[i], '0', '5') .. string.format('%d', redis.call('STRLEN', KEYS[i]))
    if signature ~= expectedSignature then return unlessReplica('damaged') end
    moves[KEYS[i]] = KEYS[i + 1]
    expiresIn = redis.call('PTTL', KEYS[i])
  else
    whole = false
  end
end
if not whole and gaps ~= 'true' then return unlessReplica('lost') end

if mode == 'rehearse' then
  local refused = refusal(bytes, '0')
  if refused then return unlessReplica(refused) end
  redis.call('UNLINK', stateKey)
  setExpiry(stateKey, expiresIn)
  redis.call('HSET', stateKey, 'id', creation)
  redis.call('UNLINK', stateKey)
  for from in pairs(moves) do redis.call('RENAME', from, from) end
  return ''
end
for from, to in pairs(moves) do redis.call('RENAME', from, to) end
redis.call('UNLINK', unpack(KEYS, 2, 5))
if layout ~= '' then
  redis.call('HSET', stateKey, 'id', creation, 'revision', creation, 'layout', layout, 'room', room)
  setExpiry(stateKey, expiresIn)
end
return ''
`)
