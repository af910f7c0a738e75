package bloomfilter

import (
	"context"
	"strconv"
)

// This file sends keys to their shards, and gathers the answers.

// keys returns what hashes the filter's keys. It is nil for the zero value.
func (f *RedisFilter) keys() *keyHasher {
	if f.shards == nil {
		return nil
	}
	return plainKeys
}

func (f *RedisFilter) askOne(ctx context.Context, key any, op operation) (bool, error) {
	d, err := f.keys().digest(key)
	if err != nil {
		return false, err
	}
	s := f.shards[f.description.shardOf(d)]
	var result [1]bool
	err = s.coalescers[op].ask(ctx, []Digest{d}, result[:])
	return result[0], err
}

func (f *RedisFilter) askBatch(ctx context.Context, keys any, results []bool, op operation) error {
	b, err := f.keys().batch(keys)
	if err != nil {
		return err
	}
	if results == nil && op == putOrRenew {
		results = make([]bool, b.count)
	}
	if err := b.checkRoom(results); err != nil {
		return err
	}
	digests := make([][]Digest, len(f.shards))
	places := make([][]int, len(f.shards)) // of each shard's keys in the batch
	for place, d := range b.hash(make([]Digest, b.count), 0) {
		i := f.description.shardOf(d)
		digests[i] = append(digests[i], d)
		places[i] = append(places[i], place)
	}
	return inParallel(len(f.shards), func(i int) error {
		if len(digests[i]) == 0 {
			return nil
		}
		answers := make([]bool, len(digests[i]))
		err := f.shards[i].coalescers[op].ask(ctx, digests[i], answers)
		for j, place := range places[i] {
			results[place] = answers[j]
		}
		return err
	})
}

// ask is an askFunc for one operation.
func (s *redisShard) ask(ctx context.Context, digests []Digest, results []bool, op operation) (answered int, err error) {
	var answers string
	if op == lookUp {
		answers, err = s.lookUp(ctx, digests)
	} else {
		answers, err = s.put(ctx, digests, op)
	}
	if err != nil && err != ErrOverCapacity {
		return 0, err
	}
	if len(answers) == 0 || len(answers) > len(digests) {
		return 0, errorf(ErrInvalidArgument, "the RedisDo returned %d answers for %d keys", len(answers), len(digests))
	}
	for i := range answers {
		results[i] = answers[i] == '1'
	}
	return len(answers), err
}

func (s *redisShard) lookUp(ctx context.Context, digests []Digest) (answers string, err error) {
	err = s.untilUnchanged(func(e expectation) error {
		if len(e.view.layers) == 0 { // every key has expired
			_, err := s.run(ctx, e, checkScript, nil)
			answers = string(make([]byte, len(digests)))
			return err
		}
		shape, offsets := e.view.bitsOf(digests)
		reply, err := s.run(ctx, e, lookupScript, nil, shape, offsets)
		answers = reply.payload
		return err
	})
	return answers, err
}

// lookupScript answers 1 for each key that is held, and 0 for each other.
var lookupScript = newScript(luaExpectation + `
local shape, offsets = unpack(ARGV, firstOwn)
if not asExpected(#KEYS) then return difference() end
` + luaLayers + `
local answers = {}
for keyStart = 1, #offsets, bitsPerKey do
  answers[#answers + 1] = anyHas(1, allLayers, keyStart) and '1' or '0'
end
return success(table.concat(answers))
`)

// bitsOf describes as many digests as fit in a command. shape has a byte for the
// number of layers in the current generation, and then one for each layer's hash
// count. offsets lists each key's bits in each layer.
func (v *shardView) bitsOf(digests []Digest) (shape, offsets string) {
	counts := []byte{byte(v.current)}
	bitsPerKey := 0
	for _, h := range v.layers {
		counts = append(counts, byte(h.hashes))
		bitsPerKey += h.hashes
	}
	digests = digests[:min(len(digests), 1+redisProbes/bitsPerKey)]

	const longestOffset = len(`"4294967295",`)
	text := make([]byte, 0, 1+longestOffset*bitsPerKey*len(digests))
	text = append(text, '[')
	for _, d := range digests {
		for _, h := range v.layers {
			text = appendOffsets(text, h, d)
		}
	}
	text[len(text)-1] = ']'
	return string(counts), string(text)
}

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
