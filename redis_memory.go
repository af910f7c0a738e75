package bloomfilter

import (
	"context"
	"math/bits"
	"strings"
)

// serverMemory is what a server says of itself. Its limit is 0 if it has none,
// or does not let us see it.
type serverMemory struct {
	runID                 string
	limit, used, overhead int64
	evictsAnyKey          bool
}

// readMemory asks the server that holds a key.
func readMemory(ctx context.Context, do RedisDo, key string) (serverMemory, error) {
	info, err := infoScript.run(ctx, do, []string{key})
	if err != nil {
		return serverMemory{}, err
	}
	field := func(name string) string {
		start := strings.Index(info, "\n"+name+":")
		if start < 0 {
			return ""
		}
		line, _, _ := strings.Cut(info[start+len(name)+2:], "\n")
		return strings.TrimSpace(line)
	}
	return serverMemory{
		runID:        field("run_id"),
		limit:        parseNumber(field("maxmemory")),
		used:         parseNumber(field("used_memory")),
		overhead:     parseNumber(field("used_memory_overhead")),
		evictsAnyKey: strings.HasPrefix(field("maxmemory_policy"), "allkeys"),
	}, nil
}

// allocatedSize rounds a value's size up as Redis's allocator does: to one of
// four sizes in each doubling.
func allocatedSize(size int64) int64 {
	step := int64(1) << uint(bits.Len64(uint64(size))) / 8
	return (size/step + 1) * step
}

// check refuses an allocation that would take the server past its limit. A small
// one passes, as any ordinary write would.
func (m serverMemory) check(needed int64) error {
	const forBuffers = 4 * redisPiece
	free := m.limit - m.used - forBuffers
	if m.limit == 0 || needed <= redisPiece || needed <= free {
		return nil
	}
	return errorf(ErrTooLarge, "Redis needs %d bytes more, and is using %d of its maxmemory of %d; raise that, or use a smaller filter", needed, m.used, m.limit)
}

// checkFreeMemory refuses a new value for which a key's server has no room.
func checkFreeMemory(ctx context.Context, do RedisDo, key string, size int64) error {
	memory, err := readMemory(ctx, do, key)
	if err != nil {
		return err
	}
	return memory.check(allocatedSize(size))
}

// infoScript answers what the server says of itself and its memory, if it is
// allowed to.
var infoScript = newScript(`
local server, memory = redis.pcall('INFO', 'server'), redis.pcall('INFO', 'memory')
if type(server) ~= 'string' or type(memory) ~= 'string' then return '' end
return server .. memory
`)
