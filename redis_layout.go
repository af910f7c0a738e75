package bloomfilter

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// This file says where a filter lies in Redis. docs/formats.md has the same in prose.

const (
	maxRedisValue  = 512 << 20 // where Redis's bit offsets end
	maxShards      = 4096
	maxRedisLayers = 32 // in one generation of a shard
)

// redisParameters are what two calls of CreateRedisFilter must agree on.
type redisParameters struct {
	header header // of a Guava filter for one generation of one shard
	shards int
	window int64 // in microseconds, as the server counts; 0 for none
}

func (p redisParameters) plain() bool { return p.shards == 1 && p.window == 0 }

func (p redisParameters) windowDuration() time.Duration {
	return time.Duration(p.window) * time.Microsecond
}

// shardOf uses bits that a key's place inside the shard depends on very little.
func (p redisParameters) shardOf(d Digest) int { return int(uint32(d.h2>>32) % uint32(p.shards)) }

func (p redisParameters) String() string {
	text := fmt.Sprintf("%v, %d bits and %d hashes", p.header.scheme, p.header.bitSize(), p.header.hashes)
	if p.shards > 1 {
		text += fmt.Sprintf(" in each of %d shards", p.shards)
	}
	if p.window != 0 {
		text += fmt.Sprintf(", for a window of %v", p.windowDuration())
	}
	return text
}

// growth returns the plan for one generation of a windowed shard, under a cap for
// the whole filter. The header's hash count was rounded, so the plan takes the
// most keys and the lowest rate that it can have come from.
func (p redisParameters) growth(maxBytes int64) growth {
	hashes := float64(p.header.hashes)
	keys := float64(p.header.bitSize()) * math.Ln2 / max(1, hashes-0.5)
	keys += 4 * math.Sqrt(keys) // a shard that gets a little more than its share must not have to grow
	rate := max(leastRate/2, math.Exp2(-hashes-0.5))
	return growth{int64(keys) + 1, rate, shareOf(maxBytes, 2*int64(p.shards))}
}

// A redisDescription is what the key with a filter's name says.
type redisDescription struct {
	name string
	redisParameters
	stage creationStage

	// A plain filter is only its snapshot, and has none of these.
	version  int
	creation string // a token that each of its shards has too
	creator  string // the token of the call that made it ready
}

type creationStage string

const (
	absent    creationStage = ""
	creating  creationStage = "creating"
	migrating creationStage = "migrating" // from version 1
	ready     creationStage = "ready"
)

const (
	parametersForm  = "BFRD %d shards=%d window_us=%d hashes=%d words=%d"
	descriptionForm = parametersForm + " creation=%s stage=%s by=%s"
)

// text returns the value under the name of a filter that is not plain.
func (d redisDescription) text() string {
	switch {
	case d.stage == absent:
		return ""
	case d.version == 1:
		return d.version1Text()
	}
	return fmt.Sprintf(descriptionForm, d.version, d.shards, d.window, d.header.hashes, d.header.words, d.creation, d.stage, d.creator)
}

func readDescription(ctx context.Context, do RedisDo, name string) (redisDescription, error) {
	if do == nil || name == "" {
		return redisDescription{}, errorf(ErrInvalidArgument, "a RedisFilter needs both a RedisDo and a name")
	}
	reply, err := describeScript.run(ctx, do, []string{name})
	if err == errWrongType {
		return redisDescription{}, notAFilter(name)
	}
	if err != nil {
		return redisDescription{}, err
	}
	if reply == "" {
		return redisDescription{name: name}, nil
	}
	size, start, _ := strings.Cut(reply, " ")
	return parseDescription(name, parseNumber(size), start)
}

// parseDescription reads the start of the value under a name.
func parseDescription(name string, size int64, start string) (redisDescription, error) {
	d := redisDescription{name: name}
	if h, ok := peekHeader([]byte(start)); ok && h.size() == size {
		d.redisParameters = redisParameters{header: h, shards: 1}
		d.stage = ready
		return d, nil
	}
	// A field that cannot be scanned shows below, when the text is made again.
	d.header.scheme = mitz64
	fmt.Sscanf(start, descriptionForm, &d.version, &d.shards, &d.window, &d.header.hashes, &d.header.words, &d.creation, &d.stage, &d.creator)
	if d.version > int(redisFormat.version) {
		return redisDescription{}, errorf(ErrInvalidSnapshot, "%q has format version %d, and this release reads up to %d; upgrade the library", name, d.version, redisFormat.version)
	}
	if d.version == 1 {
		d.stage = version1Stage(start)
	}
	if d.text() != start || !d.valid() {
		return redisDescription{}, notAFilter(name)
	}
	return d, nil
}

func (d redisDescription) valid() bool {
	knownStage := d.stage == creating || d.stage == migrating || d.stage == ready
	hasTokens := d.version == 1 || d.version == 2 && len(d.creation) == tokenSize && len(d.creator) == tokenSize
	inRange := d.shards >= 1 && d.shards <= maxShards && d.window >= 0 && d.window <= maxWindow
	return knownStage && hasTokens && inRange && !d.plain() && d.header.check(limit{maxRedisValue, ""}) == nil
}

const maxWindow = math.MaxInt64 / int64(time.Microsecond)

func notAFilter(name string) error {
	return errorf(ErrLost, "Redis has something other than a whole filter under %q; use another name or, if that is a damaged filter, call DeleteRedisFilter", name)
}

// A shardLayout lists the layers of one shard of a filter that is not plain. It is
// stored as JSON. Without a window there is one layer, which never changes.
type shardLayout struct {
	Creation string `json:"creation"`
	Shards   int    `json:"shards"`
	MaxBytes int64  `json:"max_bytes,omitempty"` // of the whole filter

	// These are a schedule, with its times in microseconds.
	Start          int64 `json:"start,omitempty"`
	Generation     int64 `json:"generation,omitempty"`
	FormerStart    int64 `json:"former_start,omitempty"`
	GraceRotations int64 `json:"grace_rotations,omitempty"`

	Side    int             `json:"side"` // 0 or 1: which series of keys the current generation has
	Current redisGeneration `json:"current"`
	Older   redisGeneration `json:"older"`
}

type redisGeneration struct {
	Layers   []redisLayer `json:"layers,omitempty"`   // oldest first
	Capacity int64        `json:"capacity,omitempty"` // of the newest layer
	Overfull bool         `json:"overfull,omitempty"` // whether it had to grow and could not
}

type redisLayer struct {
	Blocked bool `json:"blocked,omitempty"`
	Hashes  int  `json:"hashes"`
	Words   int  `json:"words"`
}

func (l redisLayer) header() header {
	if l.Blocked {
		return header{blocked, l.Hashes, l.Words}
	}
	return header{mitz64, l.Hashes, l.Words}
}

func (l shardLayout) text() string {
	data, _ := json.Marshal(l) // which cannot fail for numbers and strings
	return string(data)
}

// parseLayout reports false for text that no release wrote.
func parseLayout(text string) (shardLayout, bool) {
	var l shardLayout
	if json.Unmarshal([]byte(text), &l) != nil {
		return shardLayout{}, false
	}
	inRange := l.Shards >= 1 && l.Shards <= maxShards && l.MaxBytes >= 0 && (l.Side == 0 || l.Side == 1)
	return l, inRange && len(l.Creation) == tokenSize && l.Current.valid() && l.Older.valid()
}

func (g redisGeneration) valid() bool {
	for _, layer := range g.Layers {
		wholeBlocks := layer.Hashes%blockWords == 0 && layer.Words%blockWords == 0
		if layer.Blocked && !wholeBlocks || layer.header().check(limit{maxRedisValue, ""}) != nil {
			return false
		}
	}
	return len(g.Layers) <= maxRedisLayers && g.Capacity >= 0 && g.Capacity <= 8*maxRedisValue
}

// at returns the layout as of a time on the server's clock, and the time until
// which it stays so. A new generation has no layer until a put needs one.
func (l shardLayout) at(now int64, window time.Duration) (next shardLayout, until int64) {
	s := schedule{window, time.UnixMicro(l.Start), l.Generation, time.UnixMicro(l.FormerStart), l.GraceRotations}
	windows := s.advanceTo(time.UnixMicro(now), generationLife)
	l.Start = s.start.UnixMicro()
	l.Generation = s.generation
	l.FormerStart = s.formerStart.UnixMicro()
	l.GraceRotations = s.graceRotations
	if windows > 0 {
		l.Side = 1 - l.Side
		l.Older = l.Current
		l.Current = redisGeneration{}
	}
	if windows >= generationLife {
		l.Older = redisGeneration{}
	}
	return l, l.Start + s.length().Microseconds()
}

// withNextLayer returns the layout with one more layer in its current generation,
// and whether the cap leaves room for that.
func (l shardLayout) withNextLayer(p redisParameters) (next shardLayout, ok bool) {
	plan := p.growth(l.MaxBytes)
	before := generationSize{layers: len(l.Current.Layers), capacity: l.Current.Capacity}
	for _, layer := range l.Current.Layers {
		before.bytes += 8 * int64(layer.Words)
	}
	h, capacity := plan.size(before, plan.keys)
	if before.layers > 0 {
		h, capacity, ok = plan.next(before)
		if !ok || before.layers == maxRedisLayers {
			return l, false
		}
	}
	if h.size() > maxRedisValue {
		h.words = maxRedisValue/8 - blockWords
		capacity = plan.design(before.layers).capacity(int64(h.words))
	}
	layers := slices.Clip(l.Current.Layers) // other calls may be reading the original
	l.Current = redisGeneration{Layers: append(layers, redisLayer{true, h.hashes, h.words}), Capacity: capacity}
	return l, true
}

// A keyPrefix starts the names of keys that lie in one cluster slot.
//
// It is the filter's name and then a hash tag, so an ACL rule for the name covers
// every key. If the name has a hash tag of its own, Redis goes by that one.
type keyPrefix string

// plainPrefix is for the keys beside a plain value.
func plainPrefix(name string) keyPrefix {
	return keyPrefix(name + ":{" + tagFor(slotOf(name)) + "}:")
}

// shardPrefix puts the first shard in the slot of the description.
func shardPrefix(name string, shard int) keyPrefix {
	return keyPrefix(fmt.Sprintf("%s:{%s}:%d:", name, tagFor(slotOf(shardAnchor(name, shard))), shard))
}

// shardAnchor returns a name that has a shard's slot.
func shardAnchor(name string, shard int) string {
	if shard == 0 {
		return name
	}
	return name + ":" + strconv.Itoa(shard)
}

func (p keyPrefix) key(suffix string) string { return string(p) + suffix }

func (p keyPrefix) state() string { return p.key("state") }

func (p keyPrefix) uploads() string { return p.key("uploads") }

func (p keyPrefix) layer(side, index int) string {
	return p.key(fmt.Sprintf("%c%d", 'a'+side, index))
}

// allShardKeys lists the state, and then every key that a layer can have.
func (p keyPrefix) allShardKeys() []string {
	keys := []string{p.state()}
	for side := range 2 {
		for index := range maxRedisLayers {
			keys = append(keys, p.layer(side, index))
		}
	}
	return keys
}

const clusterSlots = 16384

// hashTag returns the part of a key that Redis Cluster hashes, if it is not the whole.
func hashTag(key string) (tag string, ok bool) {
	_, rest, _ := strings.Cut(key, "{")
	tag, _, closed := strings.Cut(rest, "}")
	return tag, closed && tag != ""
}

// slotOf is CRC-16/XMODEM, which the standard library lacks, modulo the slots.
func slotOf(key string) int {
	if tag, ok := hashTag(key); ok {
		key = tag
	}
	var crc uint16
	for i := 0; i < len(key); i++ {
		crc ^= uint16(key[i]) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
	}
	return int(crc) % clusterSlots
}

// slotTags has, for each slot, the smallest positive number that hashes to it in base 36.
var slotTags = sync.OnceValue(func() []int32 {
	numbers := make([]int32, clusterSlots)
	for n, missing := int32(1), clusterSlots; missing > 0; n++ {
		slot := slotOf(strconv.FormatInt(int64(n), 36))
		if numbers[slot] == 0 {
			numbers[slot] = n
			missing--
		}
	}
	return numbers
})

func tagFor(slot int) string { return strconv.FormatInt(int64(slotTags()[slot]), 36) }

// text returns a header's bytes.
func (h header) text() string {
	data := h.bytes()
	return string(data[:])
}

// lastOffset is that of a value's last byte.
func (h header) lastOffset() string { return decimal(h.size() - 1) }

// signature is what the scripts see of a value: its first bytes and its length.
func signature(start string, size int64) string { return start[:headerSize] + decimal(size) }

// appendOffsets lists a key's bits in one layer, as quoted numbers that are each
// followed by a comma. The server splits a JSON array faster than as many
// arguments, and needs no conversion if it holds strings.
func appendOffsets(text []byte, h header, d Digest) []byte {
	if h.scheme != blocked {
		reciprocal := reciprocalOf(h.words)
		probes := h.scheme.probes(d)
		for i := 0; i < h.hashes; i++ {
			probe := probes.at(i)
			text = appendOffset(text, wordIndex(probe, uint64(h.words), reciprocal), probe)
		}
		return text
	}
	for i := 0; i < h.hashes; i += blockWords {
		start := blockStart(d, h.words)
		for word := range uint(blockWords) {
			text = appendOffset(text, start+uint64(word), blockProbe(d, word))
		}
		d = nextBlock(d)
	}
	return text
}

// appendOffset numbers a bit as Redis does: from the top of each byte, and so from
// the top of each big-endian word.
func appendOffset(text []byte, word, probe uint64) []byte {
	text = append(text, '"')
	text = strconv.AppendUint(text, 8*headerSize+64*word+63-probe%64, 10)
	return append(text, '"', ',')
}
