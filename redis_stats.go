package bloomfilter

import "context"

// Stats describes all values together, and has the server count their bits.
// Layers and Generation are the highest of any shard.
func (f *RedisFilter) Stats(ctx context.Context) (Stats, error) {
	if f.shards == nil {
		return Stats{}, ErrUninitialized
	}
	var all Stats
	for _, s := range f.shards {
		one, err := s.stats(ctx)
		if err != nil {
			return Stats{}, err
		}
		all.Bits += one.Bits
		all.SetBits += one.SetBits
		all.Bytes += one.Bytes
		all.ApproximateCount = addCounts(all.ApproximateCount, one.ApproximateCount)
		all.EstimatedFPP += one.EstimatedFPP / float64(len(f.shards)) // a key meets only one shard
		if one.Layers > all.Layers {
			all.Layers = one.Layers
			all.HashFunctions = one.HashFunctions
		}
		all.Generation = max(all.Generation, one.Generation)
	}
	if all.Bits > 0 {
		all.FillRatio = float64(all.SetBits) / float64(all.Bits)
	}
	return all, nil
}

func (s *redisShard) stats(ctx context.Context) (stats Stats, err error) {
	err = s.untilUnchanged(func(e expectation) error {
		stats = Stats{Generation: e.view.layout.Generation}
		for layer := len(e.view.layers); layer >= 1; layer-- {
			h := e.view.layers[layer-1]
			counted := summary{header: h}
			for start := int64(headerSize); start < h.size(); start += redisCounted {
				firstByte, lastByte := decimal(start), decimal(start+redisCounted-1)
				reply, err := s.run(ctx, e, countScript, nil, decimal(int64(layer)), firstByte, lastByte)
				if err != nil {
					return err
				}
				counted.setBits += parseNumber(reply.payload)
			}
			stats.add(counted)
		}
		_, err := s.run(ctx, e, checkScript, nil) // which an empty shard needs
		return err
	})
	return stats, err
}

// countScript answers the bits that are set in part of a layer.
var countScript = newScript(luaExpectation + `
local layer, firstByte, lastByte = unpack(ARGV, firstOwn)
if not asExpected(#KEYS) then return difference() end
return success(string.format('%d', call('BITCOUNT', KEYS[layer + 1], firstByte, lastByte)))
`)
