package bloomfilter

import "math/bits"

// A blocked filter is after Putze, Sanders and Singler's "Cache-, Hash- and
// Space-Efficient Bloom Filters". A key sets one bit in each word of a 64-byte
// block, and for a lower rate it does so in several blocks. The layers of a filter
// that grows are blocked, in memory and in Redis.

const blockWords = 8

// blockStart returns the first word of the block that a digest selects in a layer.
func blockStart(d Digest, words int) uint64 {
	block, _ := bits.Mul64(d.h1, uint64(words)/blockWords)
	return blockWords * block
}

// blockProbe returns the probe for one word of a digest's block: six bits of h2.
func blockProbe(d Digest, word uint) uint64 { return d.h2 >> (6 * word) }

// nextBlock gives the digest for a key's next block, independent of the last.
func nextBlock(d Digest) Digest { return finalize(d.h1+goldenRatio, d.h2) }

func (h header) isWholeBlocks() bool { return h.hashes%blockWords == 0 && h.words%blockWords == 0 }

// peekLayerHeader reports whether data starts with the header of a layer of a known kind.
func peekLayerHeader(data []byte) (h header, ok bool) {
	h, _ = peekHeader(data)
	if len(data) >= headerSize && data[0] == blocked.ordinal() && h.isWholeBlocks() {
		h.scheme = blocked
		return h, true
	}
	return h, h.scheme == mitz64
}
