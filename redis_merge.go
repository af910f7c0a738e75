package bloomfilter

import (
	"context"
)

// Merge adds every key of local, a piece at a time, while others go on putting.
// If the value is replaced meanwhile, it starts again on the new one.
//
// It needs a plain filter, and a compatible one, as for [BloomFilter.Merge]. Redis
// records no Java funnel. After an error the value still has all its keys, and
// some of local's bits. Merging again is safe.
func (f *RedisFilter) Merge(ctx context.Context, local *BloomFilter) error {
	return f.upload("Merge", local, func(s *redisShard, source localBits) error {
		return s.untilUnchanged(func(e expectation) error { return s.merge(ctx, e, source) })
	})
}

func (s *redisShard) merge(ctx context.Context, e expectation, source localBits) error {
	if _, err := s.run(ctx, e, checkScript, nil); err != nil {
		return err
	}
	if err := checkCompatible(e.view.layers[0], source.header()); err != nil {
		return err
	}
	if err := s.ensureState(ctx, e); err != nil {
		return err
	}
	temporary := []string{s.group.key("merge:a"), s.group.key("merge:b")}
	buffer := make([]byte, min(redisPiece, 8*len(source.words)))
	var guards guardBits
	for word := 0; word < len(source.words); word += redisPiece / 8 {
		piece := source.part(buffer, word, redisPiece)
		setBits := countBits(piece)
		if setBits == 0 {
			continue
		}
		offset := decimal(snapshotSize(int64(word)))
		reply, err := s.run(ctx, e, mergeScript, temporary, string(guards.offsets), offset, string(piece), decimal(setBits))
		if err != nil {
			return err
		}
		e.writes = reply.writes
		guards.collect(word, piece)
	}
	return nil
}

// mergeScript ORs a piece into the value, by way of two temporary keys.
var mergeScript = newScript(luaExpectation + luaSameValue + `
local guards, offset, piece, setBits = unpack(ARGV, firstOwn)
local ours, theirs = unpack(KEYS, 3)
if not sameValue(guards) then return difference() end
call('SET', ours, piece)
call('SET', theirs, call('GETRANGE', value, offset, string.format('%d', offset + #piece - 1)))
call('BITOP', 'OR', ours, ours, theirs)
call('SETRANGE', value, offset, call('GET', ours))
call('UNLINK', ours, theirs)
writes = string.format('%d', writes + setBits)
call('HSET', stateKey, 'writes', writes)
return written('')
`)
