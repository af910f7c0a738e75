package bloomfilter

import (
	"math/bits"
	"strconv"
	"sync"
)

// This file has what moving a plain filter's whole value needs, in either direction.

func (f *RedisFilter) plainShard(call string, local *BloomFilter) (*redisShard, error) {
	switch {
	case f.shards == nil:
		return nil, ErrUninitialized
	case !f.description.plain():
		return nil, errorf(ErrInvalidArgument, "%s needs one plain value, and %q has shards or a window", call, f.description.name)
	case local == nil:
		return nil, errorf(ErrInvalidArgument, "the local filter is nil")
	}
	return f.shards[0], nil
}

// localBits are a filter's words, which puts may still be adding to.
type localBits struct {
	*bitArray
	mu sync.Locker
}

// part returns up to size bytes of the snapshot, from one of its words on. They
// are valid until buffer is next used.
func (l localBits) part(buffer []byte, firstWord, size int) []byte {
	words := l.words[firstWord:min(len(l.words), firstWord+size/8)]
	l.mu.Lock()
	defer l.mu.Unlock()
	encodeWords(buffer, words)
	return buffer[:8*len(words)]
}

// guardBits are a few bits that are known to be set in the value. Nothing marks a
// SET by another program, but it is very likely to clear one of them.
type guardBits struct {
	offsets []byte // as Redis numbers them, each followed by a space
	count   int
}

// collect takes bits from some of the value's bytes, until it has enough.
func (g *guardBits) collect(firstWord int, data []byte) {
	const enough = 16
	for i := 0; i < len(data) && g.count < enough; i++ {
		if data[i] == 0 {
			continue
		}
		offset := 8*(snapshotSize(int64(firstWord))+int64(i)) + int64(bits.LeadingZeros8(data[i]))
		g.offsets = strconv.AppendInt(g.offsets, offset, 10)
		g.offsets = append(g.offsets, ' ')
		g.count++
	}
}

// luaSameValue is for the scripts that work through a plain value in pieces. guards
// lists bits that were set a moment ago.
const luaSameValue = `
local value = KEYS[2]
local function sameValue(guards)
  if not asExpected(2) then return false end
  for offset in guards:gmatch('%d+') do
    if call('GETBIT', value, offset) == 0 then return false end
  end
  return true
end
`

// upload calls send with bits that are fit for Redis, and of which none is cleared meanwhile.
func (f *RedisFilter) upload(call string, local *BloomFilter, send func(*redisShard, localBits) error) error {
	s, err := f.plainShard(call, local)
	if err != nil {
		return err
	}
	if local.bits() == nil {
		return ErrUninitialized
	}
	a := local.beginSave()
	defer local.endSave(a)
	if a.scheme == legacy32 {
		return errorf(ErrLegacy, "in Redis it would be read as Guava's and lose keys; call UpgradeLegacy first")
	}
	if err := checkSameEncoding(a.funnel, nil); err != nil {
		return err
	}
	if err := checkRedisSize(a.header().size()); err != nil {
		return err
	}
	return send(s, localBits{a, &local.mu})
}
