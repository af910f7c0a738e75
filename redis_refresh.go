package bloomfilter

import (
	"context"
	"encoding/binary"
	"math/bits"
)

// This file brings a plain filter's whole value into a local BloomFilter.

// Snapshot returns a local copy of a plain filter. It is a [RedisFilter.Refresh] of
// an empty one.
func (f *RedisFilter) Snapshot(ctx context.Context) (*BloomFilter, error) {
	local := new(BloomFilter)
	if _, err := f.Refresh(ctx, local); err != nil {
		return nil, err
	}
	return local, nil
}

// Refresh makes local, which may be a zero value, equal to a plain filter's value,
// and reports whether that changed it. local then holds every key that was
// acknowledged before the call, unless the value has been replaced since.
//
// Only the parts that differ are downloaded. Lookups in local go on meanwhile, and
// get the old filter's answer or the new one's. After an error it is as it was. As
// with [BloomFilter.UnmarshalBinary], local keeps a Java funnel, and loses the keys
// that were put only into it. Refresh one local filter from one goroutine at a time.
func (f *RedisFilter) Refresh(ctx context.Context, local *BloomFilter) (changed bool, err error) {
	s, err := f.plainShard("Refresh", local)
	if err != nil {
		return false, err
	}
	d := &download{shard: s, copy: localBits{local.beginSave(), &local.mu}}
	defer local.endSave(d.copy.bitArray)
	err = s.untilUnchanged(func(e expectation) error { return d.run(ctx, e) })
	if err != nil || !d.changed {
		return false, err
	}
	if err := local.reload(d.copy.bitArray, countWords(d.copy.words)); err != nil {
		return false, err
	}
	return true, nil
}

// comparedPart is the size of the parts that are hashed, and sent if they differ.
const comparedPart = 64 << 10

// A download brings a copy of a local filter into line with the value.
type download struct {
	shard   *redisShard
	copy    localBits // the local filter's own bits until the first change
	changed bool
	guards  guardBits
}

// A pass is what one comparison of the whole value found.
type pass struct {
	firstWrites, lastWrites int64 // the state's count, at its start and end
	newBits                 int64
	clearedBits             bool
}

// run gives errChanged if the copy might be a mixture of two publications.
//
// A Replace changes the revision, but nothing marks a SET by another program. So
// a pass that changed the copy is followed by a second. That one must find no bit
// cleared, and no more new bits than puts and merges have counted meanwhile.
func (d *download) run(ctx context.Context, e expectation) error {
	h := e.view.layers[0]
	if d.copy.bitArray == nil || d.copy.header() != h {
		// The handle may be out of date and the local filter right, so ask before starting afresh.
		if _, err := d.shard.run(ctx, e, checkScript, nil); err != nil {
			return err
		}
		d.copy = localBits{newBitArray(h), alreadyLocked{}}
		d.changed = true
	}
	d.guards = guardBits{}
	first, err := d.compareAll(ctx, e)
	if err != nil || !d.changed || 8*h.words <= redisPiece {
		return err
	}
	second, err := d.compareAll(ctx, e)
	if err != nil {
		return err
	}
	if second.clearedBits || second.newBits > second.lastWrites-first.firstWrites {
		return errChanged
	}
	return nil
}

func (d *download) compareAll(ctx context.Context, e expectation) (pass, error) {
	var p pass
	buffer := make([]byte, min(comparedPart, 8*len(d.copy.words)))
	for word := 0; word < len(d.copy.words); word += redisPiece / 8 {
		end := min(len(d.copy.words), word+redisPiece/8)
		guards := string(d.guards.offsets)
		offset := decimal(snapshotSize(int64(word)))
		partSize := decimal(comparedPart)
		args := []string{guards, offset, partSize}
		for part := word; part < end; part += comparedPart / 8 {
			args = append(args, sha1Hex(d.copy.part(buffer, part, comparedPart)))
		}
		reply, err := d.shard.run(ctx, e, compareScript, nil, args...)
		if err != nil {
			return p, err
		}
		if word == 0 {
			p.firstWrites = reply.writes
		}
		p.lastWrites = reply.writes
		if err := d.apply(&p, word, end, reply.payload); err != nil {
			return p, err
		}
		if d.changed {
			d.guards.collect(word, d.copy.part(buffer, word, comparedPart))
		}
	}
	return p, nil
}

// compareScript takes the SHA-1 of each of a few parts, after its named arguments.
// For each part it answers = if the value has the same, or else + and the bytes.
var compareScript = newScript(luaExpectation + luaSameValue + `
local guards, offset, partSize = unpack(ARGV, firstOwn)
local hashes = {unpack(ARGV, firstOwn + 3)}
if not sameValue(guards) then return difference() end
local answers = {}
for i, hash in ipairs(hashes) do
  local start = offset + (i - 1) * partSize
  local part = call('GETRANGE', value, string.format('%d', start), string.format('%d', start + partSize - 1))
  if redis.sha1hex(part) == hash then
    answers[#answers + 1] = '='
  else
    answers[#answers + 1] = '+'
    answers[#answers + 1] = part
  end
end
return success(table.concat(answers))
`)

// apply takes compareScript's answers for the words from first to end.
func (d *download) apply(p *pass, first, end int, answers string) error {
	c := cursor{data: stringBytes(answers)}
	for word := first; word < end; word += comparedPart / 8 {
		if c.number(1) == '=' {
			continue
		}
		words := min(end-word, comparedPart/8)
		data := c.take(8 * uint64(words))
		if c.err != nil {
			return errorf(ErrInvalidArgument, "the RedisDo returned only part of a reply")
		}
		d.detach()
		for i := range words {
			old := d.copy.words[word+i]
			fresh := binary.BigEndian.Uint64(data[8*i:])
			p.newBits += int64(bits.OnesCount64(fresh &^ old))
			p.clearedBits = p.clearedBits || old&^fresh != 0
			d.copy.words[word+i] = fresh
		}
	}
	return nil
}

// detach gives the download bits of its own, which it may change.
func (d *download) detach() {
	if d.changed {
		return
	}
	d.copy.mu.Lock()
	own := d.copy.clone()
	d.copy.mu.Unlock()
	own.funnel = nil // reload decides whether the filter keeps it
	d.copy = localBits{own, alreadyLocked{}}
	d.changed = true
}
