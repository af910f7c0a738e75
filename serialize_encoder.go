package bloomfilter

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"sync"
)

// An encoder writes a filter that is still in use, to a stream or to the end of
// a slice. After the first error, which it keeps, it writes nothing.
type encoder struct {
	w       io.Writer // nil to keep everything in buffer
	buffer  []byte
	written int64
	err     error

	sealed   bool // whether a checksum will follow
	checksum uint32
	summed   int // bytes of buffer that need not be added to checksum
}

// A saver makes an encoder for a number of bytes.
type saver func(size int64) encoder

// fieldRoom is what a stream's buffer has for fields, beside a block of words.
const fieldRoom = 128

func streamTo(w io.Writer) saver {
	return func(size int64) encoder {
		if size > blockSize+fieldRoom {
			size = blockSize + fieldRoom
		}
		return encoder{w: w, buffer: make([]byte, 0, size)}
	}
}

func appendTo(b []byte) saver {
	return func(size int64) encoder {
		if err := unlimited.check(int64(len(b)) + size); err != nil {
			return encoder{err: err}
		}
		return encoder{buffer: extend(b, int(size))[:len(b)], summed: len(b)}
	}
}

// room returns the next n bytes to fill, of which there may be a block at most.
func (e *encoder) room(n int) []byte {
	if n > cap(e.buffer)-len(e.buffer) {
		e.flush()
	}
	e.buffer = extend(e.buffer, n)
	return e.buffer[len(e.buffer)-n:]
}

func (e *encoder) numbers(numbers ...int64) {
	for _, n := range numbers {
		binary.BigEndian.PutUint64(e.room(8), uint64(n))
	}
}

// snapshot holds mu for one block at a time, and never while it writes.
func (e *encoder) snapshot(a *bitArray, mu *sync.Mutex) {
	a.header().appendTo(e.room(headerSize)[:0])
	for rest := a.words; len(rest) > 0 && e.err == nil; {
		words := rest[:smaller(len(rest), blockSize/8)]
		block := e.room(8 * len(words))
		mu.Lock()
		encodeWords(block, words)
		mu.Unlock()
		rest = rest[len(words):]
	}
}

func (e *encoder) sum() {
	if e.sealed {
		e.checksum, e.summed = crc32.Update(e.checksum, crc32.IEEETable, e.buffer[e.summed:]), len(e.buffer)
	}
}

func (e *encoder) flush() {
	e.sum()
	if e.w == nil {
		return
	}
	if e.err == nil && len(e.buffer) > 0 {
		n, err := e.w.Write(e.buffer)
		if e.written += int64(n); err == nil && n < len(e.buffer) {
			err = io.ErrShortWrite
		}
		if err != nil {
			e.err = fmt.Errorf("bloomfilter: writing a filter: %w", err)
		}
	}
	e.buffer, e.summed = e.buffer[:0], 0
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
