package bloomfilter

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// This file names a filter's keys. docs/formats.md has the same in prose.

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
