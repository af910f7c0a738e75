package bloomfilter

import (
	"context"
	"fmt"
	"strings"
	"time"
)

const (
	maxRedisValue = 512 << 20 // where Redis's bit offsets end
	maxShards     = 4096
)

// A redisLayout says where a filter lies in Redis. docs/formats.md has the keys.
type redisLayout struct {
	name       string
	header     header // of each value, as it was created
	shards     int    // 0 if nothing is there
	window     int64  // in microseconds, as the server counts; 0 for none
	unfinished bool   // while its values are being made
}

func planRedis(name string, keys int, rate float64, list []Option) (l redisLayout, err error) {
	o, err := applyOptions(list, "CreateRedisFilter", shardsOption|windowOption)
	if err == nil {
		err = checkPlan(keys, rate)
	}
	l = redisLayout{name: name, shards: 1}
	if o.given&windowOption != 0 && err == nil {
		l.window, err = int64((o.window-1)/time.Microsecond+1), checkWindow(o.window)
	}
	if err != nil {
		return l, err
	}
	if o.given&shardsOption != 0 {
		if l.shards = o.shards; l.shards < 1 || l.shards > maxShards {
			return l, errorf(ErrInvalidArgument, "shard count is %d, and must be from 1 to %d", l.shards, maxShards)
		}
	}
	bitSize, hashes, err := plan((keys-1)/l.shards+1, rate/float64(l.generations()))
	if err == nil {
		err = checkRedisSize(snapshotSize(wordsFor(bitSize)))
	}
	l.header = header{mitz64, hashes, int(wordsFor(bitSize))}
	return l, err
}

func checkRedisSize(size int64) error {
	if size > maxRedisValue {
		return errorf(ErrTooLarge, "%d bytes is over Redis's limit of %d for one value; spread the keys with WithShards", size, maxRedisValue)
	}
	return nil
}

func (l redisLayout) absent() bool { return l.shards == 0 }
func (l redisLayout) plain() bool  { return l.shards == 1 && l.window == 0 }

func (l redisLayout) generations() int {
	if l.window != 0 {
		return 2
	}
	return 1
}

func (l redisLayout) duration() time.Duration { return time.Duration(l.window) * time.Microsecond }

func (l redisLayout) building() redisLayout {
	l.unfinished = true
	return l
}

// shardOf uses bits that neither strategy's choice of bits depends on much.
func (l redisLayout) shardOf(d Digest) int { return int(uint32(d.h2>>32) % uint32(l.shards)) }

// keys lists a shard's value, or its two values and its clock. The first shard
// shares a cluster slot with the description, and lists that last.
func (l redisLayout) keys(shard int) []string {
	if l.plain() {
		return []string{l.name}
	}
	slot := l.name
	if shard > 0 {
		slot = fmt.Sprint(l.name, ":", shard)
	}
	// With the count in every key, no filter can use a shard of another count's.
	keys := []string{besideKey(slot, fmt.Sprint(shard, "/", l.shards))}
	if l.window != 0 {
		keys = []string{keys[0] + ":a", keys[0] + ":b", keys[0] + ":clock"}
	}
	if shard == 0 {
		keys = append(keys, l.name)
	}
	return keys
}

const descriptionForm = "%s %d shards=%d window_us=%d hashes=%d words=%d ready=%t"

// description is the value under the name of a filter that is not plain.
func (l redisLayout) description() string {
	return fmt.Sprintf(descriptionForm, redisFormat.mark, redisFormat.version, l.shards, l.window, l.header.hashes, l.header.words, !l.unfinished)
}

func (l redisLayout) String() string {
	text := fmt.Sprintf("%v, %d bits and %d hashes", l.header.scheme, l.header.bitSize(), l.header.hashes)
	if l.shards > 1 {
		text += fmt.Sprintf(" in each of %d shards", l.shards)
	}
	if l.window != 0 {
		text += fmt.Sprintf(", for a window of %v", l.duration())
	}
	return text
}

func readLayout(ctx context.Context, do RedisDo, name string) (redisLayout, error) {
	if do == nil || name == "" {
		return redisLayout{}, errorf(ErrInvalidArgument, "a RedisFilter needs both a RedisDo and a name")
	}
	start, err := send(ctx, do, "GETRANGE", name, "0", "255")
	if err != nil {
		return redisLayout{}, err
	}
	return parseLayout(name, start)
}

// parseLayout reads the start of the value under a name.
func parseLayout(name, start string) (redisLayout, error) {
	l := redisLayout{name: name}
	if start == "" {
		return l, nil
	} else if h, ok := peekHeader([]byte(start)); ok {
		l.header, l.shards = h, 1
		return l, nil
	}
	var mark string
	var version byte
	var ready bool
	l.header.scheme = mitz64
	fmt.Sscanf(start, descriptionForm, &mark, &version, &l.shards, &l.window, &l.header.hashes, &l.header.words, &ready)
	if strings.HasPrefix(start, redisFormat.mark) && version > redisFormat.version {
		return l, errorf(ErrInvalidSnapshot, "%q has format version %d, and this release reads up to %d; upgrade the library", name, version, redisFormat.version)
	}
	l.unfinished = !ready
	if l.description() != start || l.shards < 1 || l.shards > maxShards || l.window < 0 || l.plain() || l.header.check(unlimited) != nil {
		return l, errorf(ErrLost, "Redis has something other than a filter under %q", name)
	}
	return l, nil
}

func (l redisLayout) lost() error {
	if l.plain() {
		return errorf(ErrLost, "%q is gone or is not a whole snapshot; delete anything left, call CreateRedisFilter and put the keys again", l.name)
	}
	return errorf(ErrLost, "part of %q is gone or damaged; delete it and its shards, such as %q, call CreateRedisFilter and put the keys again", l.name, l.keys(l.shards - 1)[0])
}
