package bloomfilter

import (
	"encoding/json"
)

const (
	maxRedisValue  = 512 << 20 // where Redis's bit offsets end
	maxShards      = 4096
	maxRedisLayers = 32 // in one generation of a shard
)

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
	Overfull bool         `json:"overfull,omitempty"` // whether it had to grow and could not, and may not hold its rate
}

type redisLayer struct {
	Blocked bool `json:"blocked,omitempty"`
	Hashes  int  `json:"hashes"`
	Words   int  `json:"words"`
}

func layerWith(h header) redisLayer { return redisLayer{h.scheme == blocked, h.hashes, h.words} }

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
		if layer.Blocked && !layer.header().isWholeBlocks() || layer.header().check(limit{maxRedisValue, ""}) != nil {
			return false
		}
	}
	return len(g.Layers) <= maxRedisLayers && g.Capacity >= 0 && g.Capacity <= 8*maxRedisValue
}

// text returns a header's bytes.
func (h header) text() string {
	data := h.bytes()
	return string(data[:])
}

// lastOffset is that of a value's last byte.
func (h header) lastOffset() string { return decimal(h.size() - 1) }

// signature is what the scripts see of a value: its first bytes and its length.
func signature(start string, size int64) string { return start[:headerSize] + decimal(size) }
