package bloomfilter

import (
	"fmt"
	"reflect"
)

const (
	// batchSize keys give the processor enough independent loads, even after
	// most have been dropped. A uint8 indexes them.
	batchSize = 256

	// putsPerLock keys take a few microseconds, and their words fit in the cache. A
	// uint64 has a bit for each.
	putsPerLock = 64
)

// A batch is a slice of keys, all of them supported, that is hashed a part at a time.
type batch struct {
	count  int
	funnel *javaFunnel

	// One of these gives the keys.
	first    keyView // of a slice of one key type
	mixed    []any
	digestAt func(index int) Digest // of keys that the caller encodes
}

// batch checks every key, so that a bad batch changes nothing.
func (h *keyHasher) batch(keys any) (batch, error) {
	if h == nil {
		return batch{}, ErrUninitialized
	}
	funnel := h.funnel
	if mixed, ok := keys.([]any); ok {
		for i, key := range mixed {
			if !funnel.suits(viewKey(key)) {
				return batch{}, unsupportedInBatch(reflect.TypeOf(key), funnel, i)
			}
		}
		return batch{count: len(mixed), mixed: mixed, funnel: funnel}, nil
	}
	t := reflect.TypeOf(keys)
	if t == nil || t.Kind() != reflect.Slice || kindOf(t.Elem()) == noKey {
		return batch{}, errorf(ErrUnsupportedKey, "a batch is a slice of keys, and this is a %v", t)
	}
	first, count := viewSlice(keys, t.Elem())
	for i := 0; i < count && funnel != nil; i++ {
		if !funnel.suits(first.next(i)) {
			return batch{}, unsupportedInBatch(t.Elem(), funnel, i)
		}
	}
	return batch{count: count, first: first, funnel: funnel}, nil
}

// batchWithResults is batch, for a call that gives a result for each key.
func (h *keyHasher) batchWithResults(keys any, results []bool) (batch, error) {
	b, err := h.batch(keys)
	if err != nil {
		return batch{}, err
	}
	return b, b.checkRoom(results)
}

func unsupportedInBatch(t reflect.Type, funnel *javaFunnel, index int) error {
	return fmt.Errorf("%w (index %d of the batch)", unsupportedType(t, funnel), index)
}

func (b *batch) at(i int) keyView {
	if b.mixed != nil {
		return viewKey(b.mixed[i])
	}
	return b.first.next(i)
}

func (b *batch) checkRoom(results []bool) error {
	if len(results) < b.count {
		return errorf(ErrInvalidArgument, "%d keys need as many results, and there is room for %d", b.count, len(results))
	}
	return nil
}

// hash fills as much of room as it can, starting with the key at from.
func (b *batch) hash(room []Digest, from int) []Digest {
	digests := room[:min(len(room), b.count-from)]
	if b.digestAt != nil {
		for i := range digests {
			digests[i] = b.digestAt(from + i)
		}
		return digests
	}
	first := b.first
	if b.funnel == nil && (first.kind == stringKey || first.kind == sliceKey || first.kind == arrayKey) {
		for i := range digests { // the loop below takes a fifth longer
			digests[i] = murmur3(first.next(from + i).bytes())
		}
		return digests
	}
	for i := range digests {
		digests[i] = b.funnel.hash(b.at(from + i))
	}
	return digests
}

// resultsFrom returns the results from a key on, or scratch if the caller wants none.
func resultsFrom(results []bool, from int, scratch []bool) []bool {
	if results == nil {
		return scratch
	}
	return results[from:]
}
