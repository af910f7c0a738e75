package bloomfilter

import (
	"errors"
	"fmt"
	"io"
	"reflect"
)

// Errors from this package wrap one of these, for [errors.Is]. None of them
// ever quotes a key.
var (
	// ErrUnsupportedKey reports a key that has no byte form, and names its type.
	ErrUnsupportedKey = errors.New("bloomfilter: unsupported key")

	// ErrInvalidArgument reports a parameter outside its range.
	ErrInvalidArgument = errors.New("bloomfilter: invalid argument")

	// ErrTooLarge reports a filter or an input over the size limit.
	ErrTooLarge = errors.New("bloomfilter: too large")

	// ErrInvalidSnapshot reports bytes that are not a whole, valid filter.
	// If they end early, the error also wraps [io.ErrUnexpectedEOF].
	ErrInvalidSnapshot = errors.New("bloomfilter: invalid snapshot")

	// ErrIncompatible reports two filters that cannot be combined.
	ErrIncompatible = errors.New("bloomfilter: incompatible filters")

	// ErrLegacy reports something that would lose a legacy filter's keys.
	ErrLegacy = errors.New("bloomfilter: legacy filter")

	// ErrOverCapacity reports that a filter has outgrown its [WithMaxBytes] cap or its
	// Redis server, and no longer holds its rate. It still stores every key.
	ErrOverCapacity = errors.New("bloomfilter: the key is stored, but the filter has outgrown its byte cap or its Redis server, " +
		"and the error rate is no longer held; a higher WithMaxBytes or more memory lets it grow again, " +
		"but a layer that is far overfilled counts until its window has passed, and with no window you must rebuild the filter from its keys")

	// ErrFull reports an insert for which a cuckoo filter or table has no room.
	// Nothing was changed.
	ErrFull = errors.New("bloomfilter: no room for the key; delete some keys, or rebuild with a larger capacity")

	// ErrBroken reports a [CuckooTable] from which an absent entry was deleted.
	ErrBroken = errors.New("bloomfilter: the table is broken: an entry that it did not hold was deleted, so it may have lost others; rebuild it")

	// ErrLost reports a [RedisFilter] of which part was evicted, deleted, cut short
	// or replaced by something else.
	ErrLost = errors.New("bloomfilter: the filter is lost")

	// ErrRolledBack reports a [RedisFilter] that is whole but lacks keys that it had,
	// as after a failover to a replica that lagged, or that was mended or created
	// anew. Nothing needs deleting. Opening the filter again accepts what is there.
	ErrRolledBack = errors.New("bloomfilter: the filter is rolled back")

	// ErrUninitialized reports the use of a filter's zero value.
	ErrUninitialized = errors.New("bloomfilter: filter is not initialized: get one from a constructor or a reader")
)

func errorf(sentinel error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", sentinel, fmt.Sprintf(format, args...))
}

// isNil sees a nil pointer inside an interface too.
func isNil(x any) bool {
	v := reflect.ValueOf(x)
	return x == nil || v.Kind() == reflect.Pointer && v.IsNil()
}

func truncatedf(format string, args ...any) error {
	return fmt.Errorf("%w: truncated: %s (%w)", ErrInvalidSnapshot, fmt.Sprintf(format, args...), io.ErrUnexpectedEOF)
}

// onMistake says how a method reports an unsupported key or a zero-value filter.
// One with no error result panics, because returning false would lose a key silently.
type onMistake bool

const (
	returnsError onMistake = false
	panics       onMistake = true
)

func (m onMistake) report(err error) error {
	if m == panics && err != errNilKey {
		panic(err)
	}
	return err
}
