package bloomfilter

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"math/bits"
	"time"
)

// Merge adds every key of local, a piece at a time, while others go on putting.
// The filters must be compatible, as for [BloomFilter.Merge]. After an error the
// value still has all its keys, and some of local's bits; merging again is safe.
// It needs a plain filter.
func (f *RedisFilter) Merge(ctx context.Context, local *BloomFilter) error {
	return f.upload("Merge", local, func(s *redisShard, want header, offset int64, piece []byte) error {
		keys := []string{s.keys[0], besideKey(s.keys[0], "merge:a"), besideKey(s.keys[0], "merge:b")}
		reply, err := mergeScript.run(ctx, s.do, keys, want.text(), decimal(offset), string(piece))
		if found, ok := peekHeader([]byte(reply)); ok {
			return checkCompatible(found, want)
		} else if err == nil {
			err = f.layout.lost()
		}
		return err
	})
}

// Replace makes the value local's snapshot, of any size or strategy, in one atomic
// step. The pieces gather under a temporary key, so a failure before the last one
// leaves the old value as it was. It needs a plain filter.
func (f *RedisFilter) Replace(ctx context.Context, local *BloomFilter) error {
	var random [8]byte
	if _, err := rand.Read(random[:]); err != nil {
		return redisError(err)
	}
	temporary := besideKey(f.layout.name, fmt.Sprintf("upload:%x", random))
	return f.upload("Replace", local, func(s *redisShard, h header, offset int64, piece []byte) error {
		reply, err := uploadScript.run(ctx, s.do, []string{s.keys[0], temporary}, decimal(h.size()-1), decimal(offset), string(piece))
		if err == nil && reply == "" {
			err = f.layout.lost()
		} else if reply == "evicted" {
			err = errorf(ErrTooLarge, "Redis dropped the new value while it was being sent; it needs memory for both")
		}
		if err != nil {
			// Clean up even if the caller has gone. Should this fail too, the key expires.
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			s.do(ctx, "DEL", temporary)
		}
		return err
	})
}

// upload hands over a local filter's snapshot in pieces.
func (f *RedisFilter) upload(call string, local *BloomFilter, send func(s *redisShard, h header, offset int64, piece []byte) error) error {
	s, err := f.plainShard(call)
	switch {
	case err != nil:
		return err
	case local == nil:
		return errorf(ErrInvalidArgument, "the local filter is nil")
	case local.IsLegacy():
		return errorf(ErrLegacy, "in Redis it would be read as Guava's and lose keys; call UpgradeLegacy first")
	}
	if a := local.bits(); a != nil {
		if err := checkSameEncoding(a.funnel, nil); err != nil {
			return err
		}
	}
	if err := checkRedisSize(local.SerializedSize()); err != nil {
		return err
	}
	var h header
	var offset int64
	var sendErr error // which WriteTo would wrap
	pieces := bufio.NewWriterSize(writerFunc(func(piece []byte) (int, error) {
		if offset == 0 {
			h, _ = peekHeader(piece)
		}
		sendErr = send(s, h, offset, piece)
		offset += int64(len(piece))
		return len(piece), sendErr
	}), redisPiece)
	if _, err = local.WriteTo(pieces); err == nil {
		err = pieces.Flush()
	}
	if sendErr != nil {
		return sendErr
	}
	return err
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

// Snapshot returns a local copy that holds every key acknowledged before the call,
// or else is of a value that replaced this one meanwhile. It needs a plain filter.
//
// Nothing marks a replacement of the same size, so a value of several pieces is
// read until two passes in a row show that no bit was cleared.
func (f *RedisFilter) Snapshot(ctx context.Context) (*BloomFilter, error) {
	s, err := f.plainShard("Snapshot")
	if err != nil {
		return nil, err
	}
	var setBits int64
	a, words := new(bitArray), make([]uint64, redisPiece/8)
	for settled := false; !settled; {
		settled, setBits = true, 0
		for at := 0; at == 0 || at < len(a.words); at += len(words) {
			start := snapshotSize(int64(at))
			h, piece, err := s.run(ctx, &readScript, decimal(start), decimal(start+redisPiece-1))
			if err != nil {
				return nil, err
			}
			if h != a.header() {
				if at > 0 {
					a, settled = new(bitArray), false // so that the next pass counts as the first
					break
				}
				a, settled = newBitArray(h), h.words <= len(words)
			}
			decodeWords(words[:len(piece)/8], []byte(piece))
			for i, word := range words[:len(piece)/8] {
				settled = settled && a.words[at+i]&^word == 0
				a.words[at+i] = word
				setBits += int64(bits.OnesCount64(word))
			}
		}
	}
	return newBloomFilter(a, setBits), nil
}

func (f *RedisFilter) plainShard(call string) (*redisShard, error) {
	if f.shards == nil {
		return nil, ErrUninitialized
	} else if !f.layout.plain() {
		return nil, errorf(ErrInvalidArgument, "%s needs one plain value, and %q has shards or a window", call, f.layout.name)
	}
	return f.shards[0], nil
}

// Stats describes all values together, and has the server count their bits.
// Layers is 1, or 2 with a window, however many shards there are.
func (f *RedisFilter) Stats(ctx context.Context) (all Stats, err error) {
	if f.shards == nil {
		return all, ErrUninitialized
	}
	var rates float64
	for _, s := range f.shards {
		generations, generation, err := s.count(ctx)
		if err != nil {
			return Stats{}, err
		}
		all.EstimatedFPP, all.Layers = 0, 0
		for _, g := range generations[:f.layout.generations()] {
			all.add(g)
		}
		if rates += all.EstimatedFPP; generation > all.Generation {
			all.Generation = generation
		}
	}
	all.EstimatedFPP = rates / float64(len(f.shards)) // a key meets only one shard
	return all, nil
}

func (s *redisShard) count(ctx context.Context) (both [2]summary, generation int64, err error) {
	for start := int64(headerSize); start == headerSize || start < both[0].size(); start += redisCounted {
		h, counts, err := s.run(ctx, &countScript, decimal(start), decimal(start+redisCounted-1))
		if err != nil {
			return both, 0, err
		}
		if start > headerSize && h != both[0].header {
			return s.count(ctx)
		}
		var newer, older int64
		fmt.Sscan(counts, &generation, &newer, &older)
		both = [2]summary{{h, both[0].setBits + newer}, {h, both[1].setBits + older}}
	}
	return both, generation, nil
}

// MarshalText always fails, so that JSON cannot save a RedisFilter as {}. Its
// keys are in Redis.
func (RedisFilter) MarshalText() ([]byte, error) {
	return nil, errorf(ErrInvalidArgument, "a RedisFilter is not marshalled; keep its name, or save its Snapshot")
}
