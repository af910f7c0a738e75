package bloomfilter

import (
	"context"
	"fmt"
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

// migrateVersion1 returns the description of a filter in the present layout.
//
// Many calls can run it at once, and one can take over from another that died. The
// description says that a migration is under way, and each shard moves in one step.
func migrateVersion1(ctx context.Context, do RedisDo, d redisDescription) (redisDescription, error) {
	for d.version == 1 && d.stage == ready || d.stage == migrating {
		next, err := migrateOneStage(ctx, do, d)
		if err != nil {
			return d, err
		}
		if err := swapDescription(ctx, do, d, next); err != nil {
			return d, err
		}
		d, err = readDescription(ctx, do, d.name)
		if err != nil {
			return d, err
		}
	}
	if d.stage != ready {
		return d, errorf(ErrLost, "%q was deleted while it was being opened; call CreateRedisFilter", d.name)
	}
	return d, nil
}

// migrateOneStage does the work of a stage, and returns the description of the next.
func migrateOneStage(ctx context.Context, do RedisDo, d redisDescription) (redisDescription, error) {
	if d.stage == migrating {
		d.stage = ready
		return d, inParallel(d.shards, func(i int) error { return migrateShard(ctx, do, d, i) })
	}
	// Look at a shard first. If the ACL hides the old keys, nothing must change.
	if _, err := readVersion1Script.run(ctx, do, version1Keys(d.name, 0, d.shards)); err != nil {
		return d, err
	}
	token := newToken()
	return redisDescription{d.name, d.redisParameters, migrating, int(redisFormat.version), token, token}, nil
}

// migrateShard tries again if the earlier release rotates the shard meanwhile.
func migrateShard(ctx context.Context, do RedisDo, d redisDescription, shard int) error {
	old := version1Keys(d.name, shard, d.shards)
	prefix := shardPrefix(d.name, shard)
	for {
		reply, err := readVersion1Script.run(ctx, do, old)
		if err != nil {
			return err
		}
		clock, sample, _ := strings.Cut(reply, " ")
		layout, room, from := d.version1Layout(old, clock, sample)
		keys := append([]string{prefix.state(), old[0], old[1], old[2], old[3]}, from[0], prefix.layer(0, 0))
		if len(from) > 1 {
			keys = append(keys, from[1], prefix.layer(1, 0))
		}
		expectedSignature := signature(d.header.text(), d.header.size())
		outcome, err := migrateScript.run(ctx, do, keys, clock, expectedSignature, d.creation, layout.text(), decimal(room))
		switch {
		case err != nil:
			return err
		case outcome == "lost":
			return partlyLost(d.name)
		case outcome == "moved":
			return nil
		}
	}
}

// version1Layout returns a shard's layout and room, and the old keys of its current
// value and of any older one that still counts.
func (d redisDescription) version1Layout(old []string, clock, sample string) (l shardLayout, room int64, from []string) {
	oneLayer := []redisLayer{{Hashes: d.header.hashes, Words: d.header.words}}
	l = shardLayout{Creation: d.creation, Shards: d.shards, Current: redisGeneration{Layers: oneLayer}}
	if d.window == 0 {
		return l, noRoomLimit, old[:1]
	}
	var side, kept, wiped int64
	fmt.Sscanf(clock, "%d,%d,%d,%d,%d,%d,%d", &l.Start, &l.Generation, &l.FormerStart, &l.GraceRotations, &side, &kept, &wiped)
	current, older := old[1], old[2]
	if side == 2 {
		current, older = older, current
	}
	from = []string{current}
	if kept == 1 && wiped == 0 { // a wipe began only once the older value had expired
		l.Older.Layers = oneLayer
		from = append(from, older)
	}

	// Version 1 counted no keys. A value has room until half its bits are set.
	var sampleSet, sampleBits int64
	fmt.Sscan(sample, &sampleSet, &sampleBits)
	half := summary{d.header, d.header.bitSize() / 2}
	l.Current.Capacity = half.count()
	if 2*sampleSet < sampleBits {
		held := summary{d.header, int64(float64(sampleSet) / float64(sampleBits) * float64(d.header.bitSize()))}
		room = half.count() - held.count()
	}
	return l, room, from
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
		if _, err := deleteScript.run(ctx, do, version1Keys(name, i, shards)); err != nil {
			return err
		}
	}
	return nil
}

const luaVersion1Clock = `
local function readClock(key)
  local fields = redis.call('HMGET', key, 'start', 'generation', 'resume', 'doubt', 'side', 'kept', 'wiped')
  for i = 1, 7 do
    if not fields[i] then return '' end
  end
  return table.concat(fields, ','), tonumber(fields[5])
end
`

// readVersion1Script takes a shard's old keys. If it has a clock, it answers that,
// and how many bits are set of how many at the start of the current value.
var readVersion1Script = newScript(luaVersion1Clock + `
local clock, side = readClock(KEYS[4])
if side ~= 1 and side ~= 2 then return '' end
local value = KEYS[1 + side]
local size = math.min(redis.call('STRLEN', value), 1048576)
return string.format('%s %d %d', clock, redis.call('BITCOUNT', value, '6', '1048575'), 8 * (size - 6))
`)

// migrateScript takes the new state, the four old keys, and the old and new key of
// each value to keep.
var migrateScript = newScript(luaVersion1Clock + luaSetExpiry + `
local clock, expectedSignature, creation, layout, room = unpack(ARGV)
if redis.call('EXISTS', KEYS[1]) == 1 then return 'moved' end
local clockNow, side = readClock(KEYS[5])
if KEYS[6] ~= KEYS[2] and side ~= 1 and side ~= 2 then return 'lost' end
if clockNow ~= clock then return 'rotated' end
for i = 6, #KEYS, 2 do
  local signature = redis.call('GETRANGE', KEYS[i], '0', '5') .. string.format('%d', redis.call('STRLEN', KEYS[i]))
  if signature ~= expectedSignature then return 'lost' end
end
for i = 6, #KEYS, 2 do redis.call('RENAME', KEYS[i], KEYS[i + 1]) end
redis.call('UNLINK', unpack(KEYS, 2, 5))
redis.call('HSET', KEYS[1], 'id', creation, 'revision', creation, 'layout', layout, 'room', room)
setExpiry(KEYS[1], redis.call('PTTL', KEYS[7]))
return 'moved'
`)
