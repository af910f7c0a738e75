package bloomfilter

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
