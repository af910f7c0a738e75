package bloomfilter

import (
	"context"
	"fmt"
	"strings"
)

// A survey is what a shard's keys hold, whether or not they make a whole shard.
type survey struct {
	group     keyGroup
	now       int64 // the server's time in microseconds
	expiresIn int64 // the milliseconds that its longest-lived key has left, or less than 0

	hasState     bool
	id, revision string
	layout       shardLayout // zero if the state has none that is valid

	layers  map[string]summary // by key, with their set bits estimated from a sample
	foreign map[string]bool    // the layers' keys that hold something else
}

// sampledBytes of a layer give its fill to about a thousandth.
const sampledBytes = 128 << 10

func surveyShard(ctx context.Context, do RedisDo, g keyGroup) (survey, error) {
	keys := g.stateAndLayers()
	lastSampled := decimal(headerSize + sampledBytes - 1)
	reply, err := surveyScript.run(ctx, do, g.home, keys, lastSampled)
	if err != nil {
		return survey{}, err
	}
	return parseSurvey(g, reply), nil
}

// surveyScript takes a shard's state and every key that a layer can have. It answers a
// line for each layer that exists, an empty line, and then the state.
var surveyScript = newScript(`
local lastSampled = unpack(ARGV)
local stateKey = KEYS[1]
local lines, expiresIn = {}, math.max(redis.call('PTTL', home), redis.call('PTTL', stateKey))
for i = 2, #KEYS do
  local left = redis.call('PTTL', KEYS[i])
  if left ~= -2 then
    expiresIn = math.max(expiresIn, left)
    local start = redis.call('GETRANGE', KEYS[i], '0', '5')
    local size, setBits = redis.call('STRLEN', KEYS[i]), redis.call('BITCOUNT', KEYS[i], '6', lastSampled)
    lines[#lines + 1] = string.format('%d %d %d ' .. string.rep('%02x', #start) .. '\n', i - 2, size, setBits, start:byte(1, -1))
  end
end
local time, state = redis.call('TIME'), redis.call('HMGET', stateKey, 'id', 'revision', 'layout')
local numbers = string.format('%d %d %d', time[1] * 1e6 + time[2], expiresIn, redis.call('EXISTS', stateKey))
return unlessReplica(table.concat(lines) .. '\n' .. table.concat({numbers, state[1] or '', state[2] or '', state[3] or ''}, ' '))
`)

func parseSurvey(g keyGroup, reply string) survey {
	s := survey{group: g, layers: map[string]summary{}, foreign: map[string]bool{}}
	line, rest, _ := strings.Cut(reply, "\n")
	for line != "" {
		s.addLayer(line)
		line, rest, _ = strings.Cut(rest, "\n")
	}
	var fields [6]string
	copy(fields[:], strings.SplitN(rest, " ", len(fields)))
	s.now = parseNumber(fields[0])
	s.expiresIn = parseNumber(fields[1])
	s.hasState = fields[2] == "1"
	s.id = fields[3]
	s.revision = fields[4]
	if layout, ok := parseLayout(fields[5]); ok {
		s.layout = layout
	}
	return s
}

func (s *survey) addLayer(line string) {
	var place uint
	var size, sampleSet int64
	var start []byte
	fmt.Sscanf(line, "%d %d %d %x", &place, &size, &sampleSet, &start) // what is missing shows below
	key := s.group.layer(int(place/maxRedisLayers%2), int(place%maxRedisLayers))
	h, ok := peekLayerHeader(start)
	if !ok || h.check(limit{maxRedisValue, ""}) != nil || h.size() != size {
		s.foreign[key] = true
		return
	}
	s.layers[key] = sampled(h, sampleSet, min(h.bitSize(), 8*sampledBytes))
}

// sampled estimates a layer's set bits from some of them.
func sampled(h header, sampleSet, sampleBits int64) summary {
	fill := min(1, float64(max(0, sampleSet))/float64(max(1, sampleBits)))
	return summary{h, int64(fill * float64(h.bitSize()))}
}

// canStillHold is growth.canStillHold for a generation's layers. One that is gone will be empty.
func (s survey) canStillHold(plan growth, side int, g redisGeneration) bool {
	var stats Stats
	for _, layer := range s.group.generation(side, g) {
		stats.add(summary{layer.header, s.layers[layer.key].setBits})
	}
	return plan.canStillHold(len(g.Layers), stats.EstimatedFPP)
}

// searchedShards is how many shards are tried when the description is gone. Any
// one of them says how many there are.
const searchedShards = 16

// findShard returns the layout of any shard under a name, or a zero one.
func findShard(ctx context.Context, do RedisDo, name string) (shardLayout, error) {
	for i := range searchedShards {
		g := shardKeyGroup(name, i)
		text, err := layoutScript.run(ctx, do, g.home, []string{g.state()})
		if err != nil {
			return shardLayout{}, err
		}
		if l, ok := parseLayout(text); ok {
			return l, nil
		}
	}
	return shardLayout{}, nil
}

// layoutScript answers a state's layout, if it has one.
var layoutScript = newScript(`
local layout = redis.pcall('HGET', KEYS[1], 'layout')
return unlessReplica(type(layout) == 'string' and layout or '')
`)
