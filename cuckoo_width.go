package bloomfilter

import "math"

// A FingerprintWidth is the number of bits that a [CuckooTable] stores for each
// entry. It sets the table's size and false-positive rate.
type FingerprintWidth int

const (
	Fingerprint8  FingerprintWidth = 8  // four to a bucket; at worst 3.1% false positives
	Fingerprint16 FingerprintWidth = 16 // four to a bucket; at worst 0.012%
	Fingerprint32 FingerprintWidth = 32 // two to a bucket; at worst 9.3e-10
)

func (w FingerprintWidth) check(sentinel error) error {
	if w != Fingerprint8 && w != Fingerprint16 && w != Fingerprint32 {
		return errorf(sentinel, "fingerprint width is %d, and must be 8, 16 or 32", w)
	}
	return nil
}

func (w FingerprintWidth) slots() int {
	if w == Fingerprint32 {
		return 2
	}
	return 4
}

func (w FingerprintWidth) bucketSize() int { return w.slots() * int(w) / 8 }

// MaxFPP bounds the false-positive rate of a table in which every slot is
// used, given evenly distributed fingerprints.
func (w FingerprintWidth) MaxFPP() float64 {
	// Two fingerprints match a little more often than 1 in 2^w, since 0 counts as 1.
	values := math.Ldexp(1, int(w))
	return 2 * float64(w.slots()) * (values + 2) / (values * values)
}

// TableSize returns the bytes that a table needs to take capacity distinct
// entries, with enough headroom to make [ErrFull] very unlikely.
func (w FingerprintWidth) TableSize(capacity int) (int, error) {
	load := 0.9
	if w.slots() == 2 {
		load = 0.75
	}
	headroom := 1 + 4/math.Sqrt(max(1, float64(capacity))) // chance counts for more in a small table
	return w.tableSize(capacity, load/headroom)
}

// ExactTableSize returns the bytes in the smallest table that has capacity
// slots. Inserts start to fail before all of them are used.
func (w FingerprintWidth) ExactTableSize(capacity int) (int, error) {
	return w.tableSize(capacity, 1)
}

func (w FingerprintWidth) tableSize(capacity int, load float64) (int, error) {
	if err := w.check(ErrInvalidArgument); err != nil {
		return 0, err
	}
	size, err := bucketBytes(capacity, load, w)
	if err != nil {
		return 0, err
	}
	if err := unlimited.check(tableHeaderSize + size); err != nil {
		return 0, err
	}
	return tableHeaderSize + int(size), nil
}

// TableCapacity returns the number of slots in a table of size bytes. It is an
// error if no table has that size.
func (w FingerprintWidth) TableCapacity(size int) (int, error) {
	if err := w.check(ErrInvalidArgument); err != nil {
		return 0, err
	}
	if !wholeBuckets(size-tableHeaderSize, w) {
		return 0, errorf(ErrInvalidArgument, "no table of %d-bit fingerprints takes %d bytes; get a size from TableSize", w, size)
	}
	return (size - tableHeaderSize) / (int(w) / 8), nil
}
