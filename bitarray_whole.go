package bloomfilter

import (
	"math/bits"
	"sync/atomic"
)

// This file has what goes through all of a filter's words.

// A setOperation is a mask of the bits that are kept if only one side has them.
type setOperation uint64

const (
	union        setOperation = 1<<64 - 1
	intersection setOperation = 0
)

func (op setOperation) apply(a, b uint64) uint64 { return a&b | (a|b)&uint64(op) }

// combine makes a the union or the intersection of itself and b. It does not count
// the bits, which would take longer than all the rest.
func (a *bitArray) combine(b *bitArray, op setOperation) {
	words := a.words
	theirs := b.words[:len(words)]
	shared := a.isShared()
	done := 0
	if !shared {
		done = op.applyInEights(words, theirs)
	}
	for i := done; i < len(words); i++ {
		if word := op.apply(words[i], theirs[i]); word != words[i] {
			storeWord(&words[i], word, shared)
		}
	}
}

// applyInEights leaves up to seven words, and returns how many it has done. Its plain stores
// are only for words that are not shared.
func (op setOperation) applyInEights(words, theirs []uint64) (done int) {
	for ; done < len(words)-7; done += 8 {
		x, y := words[done:done+8:done+8], theirs[done:done+8:done+8]
		if op == union {
			x[0] |= y[0]
			x[1] |= y[1]
			x[2] |= y[2]
			x[3] |= y[3]
			x[4] |= y[4]
			x[5] |= y[5]
			x[6] |= y[6]
			x[7] |= y[7]
		} else {
			x[0] &= y[0]
			x[1] &= y[1]
			x[2] &= y[2]
			x[3] &= y[3]
			x[4] &= y[4]
			x[5] &= y[5]
			x[6] &= y[6]
			x[7] &= y[7]
		}
	}
	return done
}

// countWords counts the set bits. It takes four words at a time, which halves its cost.
func countWords(words []uint64) int64 {
	count, i := 0, 0
	for ; i < len(words)-3; i += 4 {
		four := words[i : i+4 : i+4]
		count += bits.OnesCount64(four[0]) + bits.OnesCount64(four[1]) + bits.OnesCount64(four[2]) + bits.OnesCount64(four[3])
	}
	for _, word := range words[i:] {
		count += bits.OnesCount64(word)
	}
	return int64(count)
}

func (a *bitArray) clear() {
	words := a.words
	if !a.isShared() {
		clear(words)
		return
	}
	for i, word := range words {
		if word != 0 {
			atomic.StoreUint64(&words[i], 0)
		}
	}
}

// equalWords compares slices of the same length. It takes four words at a time,
// which is much faster than slices.Equal.
func equalWords(a, b []uint64) bool {
	b = b[:len(a)]
	i := 0
	for ; i < len(a)-3; i += 4 {
		x, y := a[i:i+4:i+4], b[i:i+4:i+4]
		if (x[0]^y[0])|(x[1]^y[1])|(x[2]^y[2])|(x[3]^y[3]) != 0 {
			return false
		}
	}
	for ; i < len(a); i++ {
		if a[i] != b[i] {
			return false
		}
	}
	return true
}
