package bloomfilter

import "math"

// DefaultMaxSerializedSize is the largest filter, in serialized bytes, that
// the constructors and readers of a BloomFilter or CuckooFilter accept unless they
// are given another limit. A BloomFilter of that size holds about 56 million keys
// at a 1% false-positive rate.
const DefaultMaxSerializedSize = 64 << 20

const (
	headerSize = 6             // ordinal, hash count, word count
	maxHashes  = math.MaxUint8 // the header has one byte for it
	maxWords   = math.MaxInt32 // the header has a Java int for it
)

func snapshotSize(words int64) int64 { return headerSize + 8*words }

// checkLimit refuses a limit that no snapshot could meet.
func checkLimit(maxBytes int) error {
	if least := snapshotSize(1); int64(maxBytes) < least {
		return errorf(ErrInvalidArgument, "size limit %d is below the smallest snapshot, %d bytes", maxBytes, least)
	}
	return nil
}

// A limit is a size in bytes, and the call that takes another.
type limit struct {
	bytes    int
	raisedBy string
}

// unlimited is for input that is already in memory and so bounds its own cost.
var unlimited = limit{math.MaxInt, ""}

func (l limit) check(size int64) error {
	switch {
	case size > math.MaxInt:
		return errorf(ErrTooLarge, "%d bytes is more than a 32-bit program can hold in one piece", size)
	case size > int64(l.bytes):
		return errorf(ErrTooLarge, "%d bytes is over the limit of %d; if that size is expected, raise the limit with %s", size, l.bytes, l.raisedBy)
	}
	return nil
}

// checkFormat refuses a filter that no snapshot can hold.
func checkFormat(words int64) error {
	if words > maxWords {
		return errorf(ErrTooLarge, "the filter needs more than the format's %d words; split the keys or accept a higher error rate", maxWords)
	}
	return nil
}

// checkWords refuses a filter that the format or the limit cannot hold.
func checkWords(words int64, l limit) error {
	if err := checkFormat(words); err != nil {
		return err
	}
	return l.check(snapshotSize(words))
}
