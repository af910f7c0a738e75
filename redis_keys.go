package bloomfilter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// This file names a filter's keys. docs/formats.md has the same in prose.

// A keyGroup is some keys that lie on one server, so that one script can use them all.
type keyGroup struct {
	// prefix is the filter's name and then a hash tag, so an ACL rule for the name covers
	// every key. If the name has a hash tag of its own, Redis goes by that one.
	prefix string

	// home is the first key of every command, by which a client picks the server. A cluster
	// would pick the same one for any key in the slot, but a ring hashes the tag's text.
	home string
}

// plainKeyGroup is a plain value and the keys beside it.
func plainKeyGroup(name string) keyGroup {
	return keyGroup{prefix: name + ":{" + tagFor(slotOf(name)) + "}:", home: name}
}

// shardKeyGroup puts the first shard beside the description.
func shardKeyGroup(name string, shard int) keyGroup {
	tag := tagFor(slotOf(shardAnchor(name, shard)))
	g := keyGroup{prefix: fmt.Sprintf("%s:{%s}:%d:", name, tag, shard), home: name}
	if shard > 0 {
		g.home = g.state()
	}
	return g
}

// shardAnchor returns a name that has a shard's slot.
func shardAnchor(name string, shard int) string {
	if shard == 0 {
		return name
	}
	return name + ":" + strconv.Itoa(shard)
}

func (g keyGroup) key(suffix string) string { return g.prefix + suffix }

func (g keyGroup) state() string { return g.key("state") }

func (g keyGroup) uploads() string { return g.key("uploads") }

func (g keyGroup) upload(token string) string { return g.key("upload:" + token) }

func (g keyGroup) reserves() []string { return []string{g.key("reserve:a"), g.key("reserve:b")} }

func (g keyGroup) layer(side, index int) string {
	return g.key(fmt.Sprintf("%c%d", 'a'+side, index))
}

// stateAndLayers lists the state, and then every key that a layer can have.
func (g keyGroup) stateAndLayers() []string {
	keys := []string{g.state()}
	for side := range 2 {
		for index := range maxRedisLayers {
			keys = append(keys, g.layer(side, index))
		}
	}
	return keys
}

// A storedLayer is a layer's key, and the header that its value must have.
type storedLayer struct {
	key string
	header
}

// layersOf lists a layout's layers, from the newest to the oldest.
func (g keyGroup) layersOf(l shardLayout) []storedLayer {
	return append(g.generation(l.Side, l.Current), g.generation(1-l.Side, l.Older)...)
}

func (g keyGroup) generation(side int, of redisGeneration) (newestFirst []storedLayer) {
	for i, layer := range slices.Backward(of.Layers) {
		newestFirst = append(newestFirst, storedLayer{g.layer(side, i), layer.header()})
	}
	return newestFirst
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
