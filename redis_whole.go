package bloomfilter

import (
	"context"
	"encoding/binary"
	"errors"
	"math/bits"
	"strconv"
	"strings"
	"sync"
	"time"
)

// This file moves a plain filter's whole value to and from a local BloomFilter.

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
	temporary := []string{s.prefix.key("merge:a"), s.prefix.key("merge:b")}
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

// Replace makes the value local's snapshot, of any size or strategy, in one atomic
// step. Keys that were put only into the old value go with it. The value keeps its
// expiry. Replace also works when the value is gone, so a lost filter can come back
// without ever being empty.
//
// It needs a plain filter. The new value gathers beside the old one, so a server
// without room for both gives [ErrTooLarge]. After an error the value is the old
// one or, if only the last reply was lost, the new one.
func (f *RedisFilter) Replace(ctx context.Context, local *BloomFilter) error {
	return f.upload("Replace", local, func(s *redisShard, source localBits) error {
		if err := s.checkReplaceable(ctx); err != nil {
			return err
		}
		if err := checkFreeMemory(ctx, f.do, f.description.name, source.header().size()); err != nil {
			return err
		}
		token := newToken()
		keys := []string{s.prefix.uploads(), s.prefix.key("upload:" + token)}
		err := s.replace(ctx, source, keys, token)
		if err != nil {
			// Clean up even if the caller has gone. Should this fail too, the keys expire.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
			defer cancel()
			abortScript.run(ctx, f.do, keys)
		}
		return err
	})
}

// checkReplaceable accepts a value that is sound or gone, but not a damaged one.
func (s *redisShard) checkReplaceable(ctx context.Context) error {
	_, checkErr := s.check(ctx)
	if !errors.Is(checkErr, ErrLost) {
		return checkErr
	}
	found, err := readDescription(ctx, s.filter.do, s.filter.description.name)
	if err != nil || found.stage != absent {
		return checkErr
	}
	// The state may have gone with the value, and this handle gives up its puts anyway.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.receipts = nil
	return nil
}

var errUploadDropped = errorf(ErrTooLarge, "Redis dropped the new value while it was being sent; it needs memory for both")

// replace fills the temporary value, and then publishes it as a new revision.
func (s *redisShard) replace(ctx context.Context, source localBits, keys []string, revision string) error {
	write := func(offset int64, data, mode string) error {
		outcome, err := uploadScript.run(ctx, s.filter.do, keys, decimal(offset), data, mode)
		if outcome == "dropped" {
			return errUploadDropped
		}
		return err
	}
	h := source.header()
	if err := write(h.size()-1, "\x00", "begin"); err != nil {
		return err
	}
	if err := write(0, h.text(), ""); err != nil {
		return err
	}
	buffer := make([]byte, min(redisPiece, 8*h.words))
	for word := 0; word < h.words; word += redisPiece / 8 {
		piece := source.part(buffer, word, redisPiece)
		if err := write(snapshotSize(int64(word)), string(piece), ""); err != nil {
			return err
		}
	}
	return s.publish(ctx, keys, revision)
}

func (s *redisShard) publish(ctx context.Context, uploadKeys []string, revision string) error {
	w := s.beginWrite()
	defer w.end()
	e := s.expect()
	id := e.id
	if id == "" {
		id = adoptedID + revision
	}
	keys := append([]string{s.prefix.state(), s.filter.description.name}, uploadKeys...)
	outcome, err := publishScript.run(ctx, s.filter.do, keys, w.sender.name, w.sequence, revision, id, decimal(e.writes))
	switch {
	case err != nil:
		return err
	case outcome == "dropped":
		return errUploadDropped
	case outcome == "described":
		return s.filter.rollbackError()
	}
	foundID, writes, _ := strings.Cut(outcome, " ")
	s.adoptIfUnidentified(foundID)
	s.sawWrites(foundID, parseNumber(writes))
	w.acknowledge()
	return nil
}

func (s *redisShard) adoptIfUnidentified(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known.id == "" {
		s.known.id = id
	}
}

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
	var setBits int64
	for _, word := range d.copy.words {
		setBits += int64(bits.OnesCount64(word))
	}
	if err := local.reload(d.copy.bitArray, setBits); err != nil {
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
		args := []string{string(d.guards.offsets), decimal(snapshotSize(int64(word))), decimal(comparedPart)}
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

// countBits counts the set bits in whole words.
func countBits(data []byte) (count int64) {
	for i := 0; i < len(data); i += 8 {
		count += int64(bits.OnesCount64(binary.LittleEndian.Uint64(data[i:])))
	}
	return count
}
