package bloomfilter

import (
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"math/bits"
)

// A CuckooTable is a cuckoo filter for callers who hash their own keys. All of
// its state is in a byte slice that the caller owns, on the heap or mapped, so
// saving those bytes saves the table. The same calls give the same bytes on
// every platform, and none allocates.
//
// An entry is a hash, whose low bits choose a bucket, and a fingerprint, of
// which the table keeps the low 8, 16 or 32 bits. The two must be independent:
// with a good 64-bit hash h, such as xxHash, pass h and uint32(h>>32).
//
// A CuckooTable is not safe for concurrent use, except that lookups may run
// together. The zero value returns [ErrUninitialized].
type CuckooTable struct {
	header  []byte
	buckets buckets
}

// The table's header. docs/formats.md has the layout.
const (
	tableBrokenAt   = 7
	tableHeaderSize = 8
)

// NewCuckooTable erases memory and makes it an empty table. Its length must
// come from [FingerprintWidth.TableSize] or [FingerprintWidth.ExactTableSize].
func NewCuckooTable(memory []byte, width FingerprintWidth) (*CuckooTable, error) {
	if _, err := width.TableCapacity(len(memory)); err != nil {
		return nil, err
	}
	clear(memory)
	t := adoptTable(memory, width)
	logBuckets := bits.Len64(t.buckets.mask)
	copy(t.header, append([]byte(tableFormat.start()), byte(width), byte(logBuckets)))
	return t, nil
}

// OpenCuckooTable takes up a table that memory already holds, in place and
// without writing to it. Any earlier CuckooTable over the same memory must no
// longer be changed.
func OpenCuckooTable(memory []byte) (*CuckooTable, error) {
	c := cursor{data: memory}
	c.start(tableFormat)
	width := FingerprintWidth(c.number(1))
	logBuckets := c.number(1)
	broken := c.number(1)
	c.fail(width.check(ErrInvalidSnapshot))
	if logBuckets > 32 || broken > 1 {
		c.invalid("the table's header is damaged")
	}
	c.take(uint64(width.bucketSize()) << logBuckets)
	if err := c.end(); err != nil {
		return nil, err
	}
	t := adoptTable(memory, width)
	t.buckets.recount()
	return t, nil
}

func adoptTable(memory []byte, width FingerprintWidth) *CuckooTable {
	b := newBuckets(len(memory)-tableHeaderSize, width, tableOffset)
	b.stir = goldenRatio
	// A bucket is the end of 8 bytes, so a 4-byte one starts inside the header.
	b.bytes = memory[tableHeaderSize+width.bucketSize()-8:]
	return &CuckooTable{memory[:tableHeaderSize], b}
}

// Insert stores an entry, even if it is there already. If there is no room it
// returns [ErrFull] and changes nothing; deleting entries makes room again.
func (t *CuckooTable) Insert(hash uint64, fingerprint uint32) error {
	return t.change(hash, fingerprint, +1)
}

// MightContain reports whether an entry may be stored. A broken table cannot
// vouch for a miss, and returns [ErrBroken] instead.
func (t *CuckooTable) MightContain(hash uint64, fingerprint uint32) (bool, error) {
	b := &t.buckets
	if b.bytes == nil {
		return false, ErrUninitialized
	}
	e := t.entry(hash, fingerprint)
	first := binary.LittleEndian.Uint64(b.window(e.first))
	second := binary.LittleEndian.Uint64(b.window(e.second))
	if b.either(first, second, e.fingerprint) {
		return true, nil
	}
	return false, t.Err()
}

// Delete removes one copy of an entry, which must have been inserted. If there
// is none, the caller has a bug, and an earlier Delete may have taken another
// entry's fingerprint: the table is then broken for good, and Delete returns
// [ErrBroken].
func (t *CuckooTable) Delete(hash uint64, fingerprint uint32) error {
	return t.change(hash, fingerprint, -1)
}

// change inserts an entry if by is 1, and deletes it if by is -1.
func (t *CuckooTable) change(hash uint64, fingerprint uint32, by int) error {
	if err := t.Err(); err != nil {
		return err
	}
	b := &t.buckets
	e := t.entry(hash, fingerprint)
	wanted := uint64(emptySlot)
	if by < 0 {
		wanted = e.fingerprint
	}
	order := binary.LittleEndian
	first, second := b.window(e.first), b.window(e.second)
	inFirst, inSecond := b.choose(order.Uint64(first), order.Uint64(second), wanted)
	if inFirst|inSecond == 0 {
		if by > 0 {
			return b.makeRoom(e)
		}
		t.header[tableBrokenAt] = 1
		return ErrBroken
	}
	// One of these stores changes nothing. But with both, no address depends on
	// what was loaded, so the next call's loads need not wait.
	order.PutUint64(first, order.Uint64(first)^b.inSlot(inFirst, e.fingerprint))
	order.PutUint64(second, order.Uint64(second)^b.inSlot(inSecond, e.fingerprint))
	b.count += by
	return nil
}

// Count returns the number of entries stored, counting each copy.
func (t *CuckooTable) Count() (int, error) {
	if err := t.Err(); err != nil {
		return 0, err
	}
	return t.buckets.count, nil
}

// Stats describes the table's slots, even if it is broken.
func (t *CuckooTable) Stats() Stats { return t.buckets.stats() }

// MarshalText always fails, so that JSON cannot save a table as {}. Save the
// table's memory instead.
func (CuckooTable) MarshalText() ([]byte, error) {
	return nil, errorf(ErrInvalidArgument, "a CuckooTable is not marshalled; save its memory, and give that to OpenCuckooTable")
}

// String returns one line of the table's statistics.
func (t CuckooTable) String() string { return describe("CuckooTable", t.Stats()) }

// Format prints what String returns, whatever the verb.
func (t CuckooTable) Format(s fmt.State, _ rune) { io.WriteString(s, t.String()) }

// LogValue logs what String returns.
func (t CuckooTable) LogValue() slog.Value { return logLine(t) }

// Err returns [ErrBroken] if the table is broken, and nil if it is sound.
func (t *CuckooTable) Err() error {
	if len(t.header) <= tableBrokenAt {
		return ErrUninitialized
	}
	if t.header[tableBrokenAt] != 0 {
		return ErrBroken
	}
	return nil
}

func (t *CuckooTable) entry(hash uint64, fingerprint uint32) entry {
	kept := t.buckets.fingerprint(uint64(fingerprint))
	return t.buckets.entry(hash, kept, tableOffset(kept))
}

// tableOffset is Fibonacci hashing, made odd so that an entry's buckets differ.
func tableOffset(fingerprint uint64) uint64 { return fingerprint*goldenRatio>>32 | 1 }
