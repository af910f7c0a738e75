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
	count  int
	first  keyView       // of a slice of one key type,
	mixed  []interface{} // or else this
	funnel *javaFunnel
}

// A step is room for the digests of one step through a batch.
type step [batchSize]Digest

// newBatch checks every key, so that a bad batch changes nothing.
func newBatch(keys interface{}, funnel *javaFunnel) (b batch, err error) {
	t := reflect.TypeOf(keys)
	if mixed, ok := keys.([]interface{}); ok {
		b.mixed, b.count = mixed, len(mixed)
	} else {
		if t != nil && t.Kind() == reflect.Slice {
			b.first, b.count = viewSlice(keys, t.Elem())
		}
		if b.first.kind == noKey {
			return b, errorf(ErrUnsupportedKey, "a batch is a slice of keys, and this is a %v", t)
		}
	}
	b.funnel = funnel
	for i := 0; i < b.count && (b.mixed != nil || funnel != nil); i++ {
		k := b.at(i)
		if k.kind == noKey || funnel != nil && !funnel.suits(k) {
			if b.mixed != nil {
				t = reflect.TypeOf(b.mixed[i])
			} else {
				t = t.Elem()
			}
			return b, fmt.Errorf("%w (index %d of the batch)", unsupportedType(t, funnel), i)
		}
	}
	return b, nil
}

func (b *batch) at(i int) keyView {
	if b.mixed != nil {
		return viewKey(b.mixed[i])
	}
	return b.first.next(i)
}

// newLookupBatch also checks that there is room for the answers.
func newLookupBatch(keys interface{}, funnel *javaFunnel, results []bool) (batch, error) {
	b, err := newBatch(keys, funnel)
	if err == nil {
		err = b.checkRoom(results)
	}
	return b, err
}

func (b *batch) checkRoom(results []bool) error {
	if len(results) < b.count {
		return errorf(ErrInvalidArgument, "%d keys need as many results, and there is room for %d", b.count, len(results))
	}
	return nil
}

// hash fills as much of room as it can, starting with the key at from.
func (b *batch) hash(room []Digest, from int) []Digest {
	digests, first := room[:smaller(len(room), b.count-from)], b.first
	switch {
	case b.funnel != nil:
		for i := range digests {
			digests[i], _ = b.funnel.hash(b.at(from + i))
		}
	case b.mixed != nil:
		for i := range digests {
			digests[i], _ = hashKey(b.mixed[from+i], nil)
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
