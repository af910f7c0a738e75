package bloomfilter

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"
)

// A format is one of this package's own saved forms. docs/formats.md has the layouts.
type format struct {
	mark         string
	version      byte // the one that is written; all before it are read too
	kind, reader string
}

var (
	scalableFormat = format{"BFSC", 2, "ScalableFilter", "its UnmarshalBinary"}
	rotatingFormat = format{"BFRO", 2, "RotatingFilter", "its UnmarshalBinary"}
	cuckooFormat   = format{"BFCK", 1, "CuckooFilter", "its UnmarshalBinary"}
	tableFormat    = format{"BFCT", 1, "CuckooTable", "OpenCuckooTable"}
	redisFormat    = format{"BFRD", 2, "RedisFilter description", "OpenRedisFilter"}
	funnelFormat   = format{"BFJF", 1, "Java funnel", "FromBytes"}
)

func (f format) start() string { return f.mark + string(f.version) }

// start reads a format's mark, and returns the version.
func (c *cursor) start(f format) uint64 {
	mark := c.take(uint64(len(f.mark)))
	if string(mark) != f.mark {
		if what := identify(c.data); what != "" {
			c.invalid("a saved %s starts with %q, and these bytes are %s", f.kind, f.mark, what)
		}
		c.invalid("a saved %s starts with %q, and this does not", f.kind, f.mark)
	}
	version := c.number(1)
	if version < 1 || version > uint64(f.version) {
		c.invalid("format version is %d, and this release reads up to %d; upgrade the library", version, f.version)
	}
	return version
}

// An envelope is a mark, a version and the total size, then a body, and then a
// checksum of all that.
const (
	checksumSize       = 4
	markAndVersionSize = 5
	envelopeSize       = markAndVersionSize + 8 + checksumSize
)

// openEnvelope starts a saved form. Once its body is written, seal ends it.
func (e *encoder) openEnvelope(f format, bodySize int64) {
	e.reserve(envelopeSize + bodySize)
	e.inEnvelope = true
	e.summed = len(e.buffer)
	copy(e.room(markAndVersionSize), f.start())
	e.numbers(envelopeSize + bodySize)
}

func (e *encoder) seal() {
	e.sum()
	e.inEnvelope = false
	binary.BigEndian.PutUint32(e.room(checksumSize), e.checksum)
}

// firstEnvelope cuts off whatever follows the saved form at the start of data.
func firstEnvelope(data []byte) []byte {
	c := cursor{data: data}
	c.take(markAndVersionSize)
	size := c.number(8)
	if c.err != nil || size < envelopeSize || size > uint64(len(data)) {
		return data
	}
	return data[:size]
}

// readEnvelope checks a saved form. The cursor that it returns covers the body,
// and holds any error.
func readEnvelope(data []byte, f format) (c *cursor, version uint64) {
	c = &cursor{data: data}
	version = c.start(f)
	size := c.number(8)
	end := len(data) - checksumSize
	switch {
	case size > uint64(len(data)):
		c.fail(truncatedf("the header promises %d bytes and there are %d", size, len(data)))
	case size < uint64(len(data)) || size < envelopeSize:
		c.invalid("the header promises %d bytes and there are %d", size, len(data))
	case binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]):
		c.invalid("the checksum does not match, so the data is damaged")
	default:
		c.data = data[:end]
	}
	return c, version
}

// A cursor reads big-endian fields from untrusted bytes. After the first
// error, which it keeps, every read gives nothing.
type cursor struct {
	data   []byte
	offset int
	err    error
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *cursor) invalid(format string, args ...any) {
	c.fail(errorf(ErrInvalidSnapshot, format, args...))
}

func (c *cursor) remaining() int { return len(c.data) - c.offset }

// take returns the next n bytes without copying them.
func (c *cursor) take(n uint64) []byte {
	if n > uint64(c.remaining()) && c.err == nil {
		c.err = truncatedf("the data is incomplete: %d bytes are needed at offset %d, and %d remain", n, c.offset, c.remaining())
	}
	if c.err != nil {
		return nil
	}
	c.offset += int(n)
	return c.data[c.offset-int(n) : c.offset]
}

// number reads an unsigned integer of size bytes.
func (c *cursor) number(size uint64) (n uint64) {
	for _, b := range c.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

// count reads 8 bytes that must not be negative.
func (c *cursor) count() int64 {
	n := int64(c.number(8))
	if n < 0 {
		c.invalid("the count before offset %d is negative", c.offset)
	}
	return n
}

// end returns the first error, counting unread bytes as one.
func (c *cursor) end() error {
	if c.remaining() > 0 {
		c.invalid("%d trailing bytes follow the filter", c.remaining())
	}
	return c.err
}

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

// foreignStarts name what people pass for a snapshot by mistake.
var foreignStarts = []struct{ start, what string }{
	{"\xAC\xED", "Java serialization (AC ED); read them with FromJavaSerialized"},
	{"\x1F\x8B", "gzip (1F 8B); decompress them first"},
	{"\x28\xB5\x2F\xFD", "Zstandard; decompress them first"},
	{funnelFormat.mark, "the Java funnel of the snapshot before them; read that file with FromBytes, or from a reader that can seek"},
	{"PK\x03\x04", "a zip or jar archive; extract the snapshot first"},
	{"\x00\x00\x00\x01\x00\x00", sparkFilter + ", unless they are Apache Pinot's, which has a snapshot after 8 bytes that you must skip"},
	{"\x00\x00\x00\x02\x00\x00", sparkFilter},
}

// sparkFilter describes bytes that start with a version and a small hash count.
const sparkFilter = "like Spark's own BloomFilter, which hashes differently and is not a Guava snapshot; rebuild it from its keys"

// pinotHeader is the filter type and version that Apache Pinot writes before a snapshot.
const pinotHeader = "\x00\x00\x00\x01\x00\x00\x00\x01"

func isPinotFile(data []byte) bool {
	if !bytes.HasPrefix(data, []byte(pinotHeader)) {
		return false
	}
	h, ok := peekHeader(data[len(pinotHeader):])
	return ok && h.size() == int64(len(data)-len(pinotHeader))
}

// identify says what data is, if it is recognizably not a snapshot.
func identify(data []byte) string {
	if isPinotFile(data) {
		return "a Guava snapshot behind 8 other bytes, as Apache Pinot writes it; skip those"
	}
	for _, f := range foreignStarts {
		if bytes.HasPrefix(data, []byte(f.start)) {
			return f.what
		}
	}
	for _, f := range []format{scalableFormat, rotatingFormat, cuckooFormat, tableFormat, redisFormat} {
		if bytes.HasPrefix(data, []byte(f.mark)) {
			return fmt.Sprintf("this library's saved %s, not a Guava snapshot; read them with %s", f.kind, f.reader)
		}
	}
	if len(data) >= headerSize && isASCIIText(data[:headerSize]) {
		return "text, not a Guava snapshot; if it is base64 or hex, decode it first"
	}
	return ""
}

func isASCIIText(data []byte) bool {
	for _, b := range data {
		isPrintable := b >= ' ' && b <= '~'
		if !isPrintable && b != '\n' && b != '\r' && b != '\t' {
			return false
		}
	}
	return true
}
