package bloomfilter

import (
	"encoding/binary"
	"hash/crc32"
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

// statedSize returns the size that an envelope claims, if data is long enough to say.
func statedSize(data []byte) (size uint64, known bool) {
	if len(data) < markAndVersionSize+8 {
		return 0, false
	}
	return binary.BigEndian.Uint64(data[markAndVersionSize:]), true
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
