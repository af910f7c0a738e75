package bloomfilter

import (
	"fmt"
	"reflect"
)

const (
	// batchSize keys give the processor enough independent loads, even after
	// most have been dropped. A uint8 indexes them.
	batchSize = 256

	// putsPerLock keys take a few microseconds, and their words fit in the cache.
	putsPerLock = 64
)

// A batch is a slice of keys, all of them supported, that is hashed a step at a time.
type batch struct {
	count int
	first keyView       // of a slice of one key type,
	mixed []interface{} // or else this
}

// A step is room for the digests of one step through a batch.
type step [batchSize]Digest

// newBatch checks every key, so that a bad batch changes nothing.
func newBatch(keys interface{}) (b batch, err error) {
	if mixed, ok := keys.([]interface{}); ok {
		for i, key := range mixed {
			if viewKey(key).kind == noKey {
				return b, fmt.Errorf("%w (index %d of the batch)", unsupported(key), i)
			}
		}
		return batch{count: len(mixed), mixed: mixed}, nil
	}
	t := reflect.TypeOf(keys)
	if t != nil && t.Kind() == reflect.Slice {
		b.first, b.count = viewSlice(keys, t.Elem())
	}
	if b.first.kind == noKey {
		return b, errorf(ErrUnsupportedKey, "a batch is a slice of keys, and this is a %v", t)
	}
	return b, nil
}

// newLookupBatch also checks that there is room for the answers.
func newLookupBatch(keys interface{}, results []bool) (batch, error) {
	b, err := newBatch(keys)
	if err == nil && len(results) < b.count {
		err = errorf(ErrInvalidArgument, "%d keys need as many results, and there is room for %d", b.count, len(results))
	}
	return b, err
}

// hash fills as much of room as it can, starting with the key at from.
func (b *batch) hash(room []Digest, from int) []Digest {
	digests, first := room[:smaller(len(room), b.count-from)], b.first
	switch {
	case b.mixed != nil:
		for i := range digests {
			digests[i], _ = hashKey(b.mixed[from+i])
		}
	case first.kind < digestKey: // a shortcut
		for i := range digests {
			digests[i] = murmur3(first.next(from + i).bytes())
		}
	default:
		for i := range digests {
			digests[i], _ = first.next(from + i).hash()
		}
	}
	return digests
}
