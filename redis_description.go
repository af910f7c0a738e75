package bloomfilter

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"
)

// redisParameters are what two calls of CreateRedisFilter must agree on.
type redisParameters struct {
	header header // of a Guava filter for one generation of one shard
	shards int
	window int64 // in microseconds, as the server counts; 0 for none
}

func (p redisParameters) plain() bool { return p.shards == 1 && p.window == 0 }

func (p redisParameters) windowDuration() time.Duration {
	return time.Duration(p.window) * time.Microsecond
}

// shardOf uses bits that a key's place inside the shard depends on very little.
func (p redisParameters) shardOf(d Digest) int { return int(uint32(d.h2>>32) % uint32(p.shards)) }

func (p redisParameters) String() string {
	text := fmt.Sprintf("%v, %d bits and %d hashes", p.header.scheme, p.header.bitSize(), p.header.hashes)
	if p.shards > 1 {
		text += fmt.Sprintf(" in each of %d shards", p.shards)
	}
	if p.window != 0 {
		text += fmt.Sprintf(", for a window of %v", p.windowDuration())
	}
	return text
}

// A redisDescription is what the key with a filter's name says.
type redisDescription struct {
	name string
	redisParameters
	stage creationStage

	// A plain filter is only its snapshot, and has none of these.
	version  int
	creation string // a token that each of its shards has too
	creator  string // the token of the call that began its stage
}

type creationStage string

const (
	absent    creationStage = ""
	creating  creationStage = "creating"  // or mending
	migrating creationStage = "migrating" // from version 1
	ready     creationStage = "ready"
)

const (
	parametersForm  = "BFRD %d shards=%d window_us=%d hashes=%d words=%d"
	descriptionForm = parametersForm + " creation=%s stage=%s by=%s"
)

// text returns the value under the name of a filter that is not plain.
func (d redisDescription) text() string {
	switch {
	case d.stage == absent:
		return ""
	case d.version == 1:
		return d.version1Text()
	}
	return fmt.Sprintf(descriptionForm, d.version, d.shards, d.window, d.header.hashes, d.header.words, d.creation, d.stage, d.creator)
}

func readDescription(ctx context.Context, do RedisDo, name string) (redisDescription, error) {
	if do == nil || name == "" {
		return redisDescription{}, errorf(ErrInvalidArgument, "a RedisFilter needs both a RedisDo and a name")
	}
	reply, err := describeScript.run(ctx, do, name, nil)
	if err == errWrongType {
		return redisDescription{}, notAFilter(name)
	}
	if err != nil {
		return redisDescription{}, err
	}
	if reply == "" {
		return redisDescription{name: name}, nil
	}
	size, start, _ := strings.Cut(reply, " ")
	return parseDescription(name, parseNumber(size), start)
}

// describeScript answers the length of what is under a name, a space, and its
// start. It answers nothing if there is no such key.
var describeScript = newScript(`
if redis.call('EXISTS', home) == 0 then return unlessReplica('') end
return unlessReplica(string.format('%d ', redis.call('STRLEN', home)) .. redis.call('GETRANGE', home, '0', '255'))
`)

// parseDescription reads the start of the value under a name.
func parseDescription(name string, size int64, start string) (redisDescription, error) {
	d := redisDescription{name: name}
	if h, ok := peekHeader([]byte(start)); ok && h.size() == size {
		d.redisParameters = redisParameters{header: h, shards: 1}
		d.stage = ready
		return d, nil
	}
	// A field that cannot be scanned shows below, when the text is made again.
	d.header.scheme = mitz64
	fmt.Sscanf(start, descriptionForm, &d.version, &d.shards, &d.window, &d.header.hashes, &d.header.words, &d.creation, &d.stage, &d.creator)
	if d.version > int(redisFormat.version) {
		return redisDescription{}, errorf(ErrInvalidSnapshot, "%q has format version %d, and this release reads up to %d; upgrade the library", name, d.version, redisFormat.version)
	}
	if d.version == 1 {
		d.stage = version1Stage(start)
	}
	if d.text() != start || !d.valid() {
		return redisDescription{}, notAFilter(name)
	}
	return d, nil
}

func (d redisDescription) valid() bool {
	knownStage := d.stage == creating || d.stage == migrating || d.stage == ready
	hasTokens := d.version == 1 || d.version == 2 && len(d.creation) == tokenSize && len(d.creator) == tokenSize
	inRange := d.shards >= 1 && d.shards <= maxShards && d.window >= 0 && d.window <= maxWindow
	return knownStage && hasTokens && inRange && !d.plain() && d.header.check(limit{maxRedisValue, ""}) == nil
}

const maxWindow = math.MaxInt64 / int64(time.Microsecond)

func notAFilter(name string) error {
	return errorf(ErrLost, "Redis has something other than a whole filter under %q; use another name or, if that is a damaged filter, call DeleteRedisFilter", name)
}

func swapDescription(ctx context.Context, do RedisDo, from, to redisDescription) error {
	_, err := swapScript.run(ctx, do, from.name, nil, from.text(), to.text())
	return err
}

// swapScript changes a description, unless another call already has. A full server allows
// a PERSIST, and then lets the script finish. So work that has begun can be marked as done.
var swapScript = newScript(luaSetExpiry + `
local from, to = unpack(ARGV)
if redis.call('GETRANGE', home, '0', '255') ~= from then return unlessReplica('') end
local left = redis.call('PTTL', home)
if from ~= '' then redis.call('PERSIST', home) end
redis.call('SET', home, to)
setExpiry(home, left)
return ''
`)
