package bloomfilter

import (
	"context"
	"math/bits"
	"regexp"
	"strings"
)

// This file keeps new values within a server's maxmemory and proto-max-bulk-len.

// An allocation is the room that some new values need.
type allocation struct {
	bytes   int64 // of memory; 0 or less is not checked
	longest int64 // the length of the longest value
}

// allocationFor includes a little for the client buffers that using the values takes.
func allocationFor(layers ...storedLayer) (a allocation) {
	for _, layer := range layers {
		a.bytes += allocatedSize(layer.size())
		a.longest = max(a.longest, layer.size())
	}
	a.bytes += 4 * min(a.longest, redisPiece)
	return a
}

// allocatedSize rounds a value's size up as Redis's allocator does: to one of
// four sizes in each doubling.
func allocatedSize(size int64) int64 {
	const stringHeader = 10
	step := int64(1) << bits.Len64(uint64(size+stringHeader)) / 8
	return ((size+stringHeader)/step + 1) * step
}

// args returns the bytes and lastBit of luaAllocate's refusal.
func (a allocation) args() []string {
	return []string{decimal(a.bytes), decimal(max(0, 8*a.longest-1))}
}

// luaAllocate is for a script that makes a value. A script that fails is not rolled back,
// so it must call refusal before it changes anything, and return that unless it is nil.
// GETBIT checks its offset against proto-max-bulk-len, and allocates nothing.
const luaAllocate = `
local function refusal(bytes, lastBit)
  local probe = redis.pcall('GETBIT', home, lastBit)
  if type(probe) == 'table' and probe.err:find('out of range') then return 'too long' end
  local info = tonumber(bytes) > 0 and redis.pcall('INFO', 'memory')
  if type(info) ~= 'string' then return nil end
  local function field(name) return tonumber(info:match('\n' .. name .. ':(%d+)') or '0') end
  local limit, used = field('maxmemory'), field('used_memory') - field('mem_not_counted_for_evict')
  if limit > 0 and used + bytes > limit then return 'no room' end
end

local function allocate(key, header, lastOffset)
  redis.call('SETRANGE', key, lastOffset, '\0')
  redis.call('SETRANGE', key, 0, header)
end
`

var (
	errTooLong = errorf(ErrTooLarge, "the value is longer than the server's proto-max-bulk-len; raise that, or spread the keys with WithShards")
	errNoRoom  = errorf(ErrTooLarge, "Redis has too little of its maxmemory free, and cannot evict enough; raise that, or use a smaller filter")
)

// refusalIn returns the error in the outcome of a script that calls refusal, or else err.
func refusalIn(outcome string, err error) error {
	switch outcome {
	case "too long":
		return errTooLong
	case "no room":
		return errNoRoom
	}
	return err
}

// serverMemory is what a server says of itself. Its limit is 0 if it has none,
// or does not let us see it.
type serverMemory struct {
	runID                 string
	limit, used, overhead int64
	policy                string
	expiringKeys          int64
	evictedKeys           int64 // since it started
	oursExpire            bool
}

var expiresField = regexp.MustCompile(`,expires=(\d+)`)

// readMemory asks a group's server. It gives errTooLong if that could never hold the values.
func readMemory(ctx context.Context, do RedisDo, g keyGroup, need allocation) (serverMemory, error) {
	info, err := memoryScript.run(ctx, do, g.home, nil, need.args()...)
	if err := refusalIn(info, err); err != nil {
		return serverMemory{}, err
	}
	field := func(name string) string {
		_, rest, _ := strings.Cut(info, "\n"+name+":")
		value, _, _ := strings.Cut(rest, "\r")
		return value
	}
	m := serverMemory{
		runID:       field("run_id"),
		limit:       parseNumber(field("maxmemory")),
		used:        parseNumber(field("used_memory")) - parseNumber(field("mem_not_counted_for_evict")),
		overhead:    parseNumber(field("used_memory_overhead")) - parseNumber(field("mem_not_counted_for_evict")),
		policy:      field("maxmemory_policy"),
		evictedKeys: parseNumber(field("evicted_keys")),
		oursExpire:  parseNumber(field("home_ttl")) >= 0,
	}
	for _, database := range expiresField.FindAllStringSubmatch(info, -1) {
		m.expiringKeys += parseNumber(database[1])
	}
	return m, nil
}

// memoryScript answers what the server says of itself, if it is allowed to.
var memoryScript = newScript(luaAllocate + `
local bytes, lastBit = unpack(ARGV)
if refusal(0, lastBit) then return unlessReplica('too long') end
local sections = {string.format('\nhome_ttl:%d\r\n', redis.call('PTTL', home))}
for _, name in ipairs({'server', 'memory', 'stats', 'keyspace'}) do
  local info = redis.pcall('INFO', name)
  if type(info) == 'string' then sections[#sections + 1] = info end
end
return unlessReplica(table.concat(sections))
`)

// A footprint is what one filter has on one server.
type footprint struct{ bytes, keys int64 }

func (f *footprint) add(h header) {
	f.bytes += allocatedSize(h.size())
	f.keys++
}

// check refuses bytes that would not fit even if the server evicted all that it may,
// which never includes the filter's own values. It cannot tell how large the keys with
// an expiry are, so bytes that pass may still not fit.
func (m serverMemory) check(bytes int64, own footprint) error {
	othersExpire := m.expiringKeys > 0 && (!m.oursExpire || m.expiringKeys > own.keys)
	kept := m.used
	if strings.HasPrefix(m.policy, "allkeys") || strings.HasPrefix(m.policy, "volatile") && othersExpire {
		kept = min(m.used, m.overhead+own.bytes)
	}
	if m.limit == 0 || kept+bytes <= m.limit {
		return nil
	}
	return errorf(ErrTooLarge, "Redis needs %d bytes more, and must keep %d of its maxmemory of %d; raise that, or use a smaller filter", bytes, kept, m.limit)
}
