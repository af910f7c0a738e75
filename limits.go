package bloomfilter

import "math"

// DefaultMaxSerializedSize is the largest filter, in serialized bytes, that
// constructors and readers accept unless they are given another limit. It
// holds about 56 million keys at a 1% false-positive rate.
const DefaultMaxSerializedSize = 64 << 20

const (
	headerSize = 6             // ordinal, hash count, word count
	maxHashes  = math.MaxUint8 // the header has one byte for it
	maxWords   = math.MaxInt32 // the header has a Java int for it

	// noLimit is for input that is already in memory and so bounds its own cost.
	noLimit = int(^uint(0) >> 1)
)

func snapshotSize(words int64) int64 { return headerSize + 8*words }

// checkLimit refuses a limit that no snapshot could meet.
func checkLimit(maxBytes int) error {
	if least := snapshotSize(1); int64(maxBytes) < least {
		return errorf(ErrInvalidArgument, "size limit %d is below the smallest snapshot, %d bytes", maxBytes, least)
	}
	return nil
}

// checkWords refuses a filter that the format or the limit cannot hold.
func checkWords(words int64, maxBytes int) error {
	if words > maxWords {
		return errorf(ErrTooLarge, "the filter needs more than the format's %d words; split the keys or accept a higher error rate", maxWords)
	}
	return checkSize(snapshotSize(words), maxBytes)
}

func checkSize(size int64, maxBytes int) error {
	if size > int64(maxBytes) {
		return errorf(ErrTooLarge, "%d bytes is over the limit of %d; raise the limit if that size is expected", size, maxBytes)
	}
	return nil
}
