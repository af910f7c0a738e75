package bloomfilter

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"
)

// An encoder writes a filter that is still in use, to a stream or to the end of
// a slice. After the first error, which it keeps, it writes nothing.
type encoder struct {
	w       io.Writer // nil to keep everything in buffer
	buffer  []byte
	written int64
	err     error

	inEnvelope bool   // whether a checksum will follow
	checksum   uint32 // of everything before buffer[summed:]
	summed     int
}

// reserve makes room for the size bytes that are to come, or in a stream for a
// block of them.
func (e *encoder) reserve(size int64) {
	if e.w != nil {
		size = min(size, blockSize+fieldRoom)
	}
	e.err = unlimited.check(int64(len(e.buffer)) + size)
	switch {
	case e.err != nil:
	case e.buffer == nil:
		e.buffer = make([]byte, 0, size) // Grow would clear even fresh pages, which adds 14% to ToBytes
	default:
		e.buffer = slices.Grow(e.buffer, int(size))
	}
}

// fieldRoom is what a stream's buffer has for fields, beside a block of words.
const fieldRoom = 128

// room returns the next n bytes to fill, of which there may be a block at most.
func (e *encoder) room(n int) []byte {
	if n > cap(e.buffer)-len(e.buffer) {
		e.flush()
	}
	start := len(e.buffer)
	e.buffer = slices.Grow(e.buffer, n)[:start+n]
	return e.buffer[start:]
}

func (e *encoder) numbers(numbers ...int64) {
	for _, n := range numbers {
		binary.BigEndian.PutUint64(e.room(8), uint64(n))
	}
}

// snapshot holds mu for one block at a time, and never while it writes.
func (e *encoder) snapshot(a *bitArray, mu sync.Locker) {
	header := a.header().bytes()
	copy(e.room(headerSize), header[:])
	for rest := a.words; len(rest) > 0 && e.err == nil; {
		words := rest[:min(len(rest), blockSize/8)]
		block := e.room(8 * len(words))
		mu.Lock()
		encodeWords(block, words)
		mu.Unlock()
		rest = rest[len(words):]
	}
}

func (e *encoder) sum() {
	if e.inEnvelope {
		e.checksum = crc32.Update(e.checksum, crc32.IEEETable, e.buffer[e.summed:])
		e.summed = len(e.buffer)
	}
}

// flush empties the buffer of a stream.
func (e *encoder) flush() {
	if e.w == nil {
		return
	}
	e.sum()
	if e.err == nil && len(e.buffer) > 0 {
		e.write()
	}
	e.buffer = e.buffer[:0]
	e.summed = 0
}

func (e *encoder) write() {
	n, err := e.w.Write(e.buffer)
	e.written += int64(n)
	if err == nil && n < len(e.buffer) {
		err = io.ErrShortWrite
	}
	if err != nil {
		e.err = fmt.Errorf("bloomfilter: writing a filter: %w", err)
	}
}

// end writes what is left.
func (e *encoder) end() (written int64, err error) {
	e.flush()
	return e.written, e.err
}

// appended returns the longer slice or, after an error, b as it was.
func (e *encoder) appended(b []byte) ([]byte, error) {
	if e.err != nil {
		return b, e.err
	}
	return e.buffer, nil
}

// alreadyLocked stands in for a mutex that the caller holds throughout.
type alreadyLocked struct{}

func (alreadyLocked) Lock() {}

func (alreadyLocked) Unlock() {}
