package bloomfilter

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"testing"
	"testing/iotest"
)

func TestSnapshotsFollowEachOtherInAStream(t *testing.T) {
	names := []string{"mitz64.bin", "mitz32.bin", "mitz64_empty.bin"}
	var plain, packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	for _, name := range names {
		if n, err := open(t, name).WriteTo(io.MultiWriter(&plain, packer)); err != nil || n != 606 {
			t.Fatalf("wrote %d bytes, error %v", n, err)
		}
	}
	must(t, packer.Close())
	unpacked, err := gzip.NewReader(&packed)
	must(t, err)
	again := func() io.Reader { return bytes.NewReader(plain.Bytes()) }
	for _, r := range []io.Reader{again(), iotest.OneByteReader(again()), iotest.DataErrReader(again()), unpacked} {
		for _, name := range names {
			f, err := ReadNext(r, 606)
			must(t, err)
			wantBytes(t, f.ToBytes(), fixture(t, name))
		}
		if _, err := ReadNext(r, 606); err != io.EOF {
			t.Errorf("got %v at the end, want io.EOF", err)
		}
	}
}

func TestStreamsRoundTripAtEveryBlockEdge(t *testing.T) {
	for _, words := range []int{1, blockSize/8 - 1, blockSize / 8, blockSize/8 + 1, trustedSize/8 + 1} {
		data := randomSnapshot(words)
		stream := bytes.NewBuffer(append(data, "after"...))
		f, err := ReadNext(stream, len(data))
		must(t, err)
		wantBytes(t, stream.Bytes(), []byte("after"))
		wantSetBitsCounted(t, f)
		stream.Reset()
		_, err = f.WriteTo(stream)
		must(t, err)
		wantBytes(t, stream.Bytes(), data)
	}
}

func TestStreamErrorsKeepTheirCause(t *testing.T) {
	data, broken := fixture(t, "mitz64.bin"), errors.New("cable cut")
	wantTruncationsRefused(t, data, func(data []byte) error {
		_, err := ReadFrom(bytes.NewReader(data))
		return err
	})
	for _, n := range []int{0, 3, 100} {
		_, err := ReadFrom(io.MultiReader(bytes.NewReader(data[:n]), iotest.ErrReader(broken)))
		wantError(t, err, broken)
	}
	_, err := ReadFromWithLimit(bytes.NewReader(data), len(data)-1)
	wantError(t, err, ErrTooLarge)
	_, err = ReadFromWithLimit(bytes.NewReader(data), 0)
	wantError(t, err, ErrInvalidArgument)
	_, err = ReadFrom(bytes.NewReader(unhex(t, "010700800000")))
	wantError(t, err, ErrTooLarge)

	for cause, want := range map[error]error{broken: broken, nil: io.ErrShortWrite} {
		n, err := open(t, "mitz64.bin").WriteTo(writerFunc(func([]byte) (int, error) { return 5, cause }))
		if wantError(t, err, want); n != 5 {
			t.Errorf("reported %d bytes written, want 5", n)
		}
	}
	_, err = new(BloomFilter).WriteTo(io.Discard)
	wantError(t, err, ErrUninitialized)
}

func TestStreamMemoryFollowsTheBytesThatArrive(t *testing.T) {
	for _, claim := range []string{"01077fffffff", "01070fffffff", "010700080000"} {
		for _, sent := range []int{0, 3 << 20} {
			data := append(unhex(t, claim), make([]byte, sent)...)
			wantAllocatedAtMost(t, 5<<20, func() {
				if _, err := ReadFromWithLimit(bytes.NewReader(data), math.MaxInt); err == nil {
					t.Error("accepted a cut stream")
				}
			})
		}
	}
	data := randomSnapshot(1 << 20)
	wantAllocatedAtMost(t, len(data)/4*5, func() {
		f, err := ReadFrom(bytes.NewReader(data))
		must(t, err)
		_, err = f.WriteTo(io.Discard)
		must(t, err)
	})
}

func TestStalledWriterBlocksNothingAndLosesNoBit(t *testing.T) {
	const words = 3 * blockSize / 8
	data, empty := randomSnapshot(words), emptyFilter(mitz64, words, 7)
	for name, change := range map[string]func(*BloomFilter){
		"Put":             func(f *BloomFilter) { putNumbers(f, 0, 100) },
		"Clear":           (*BloomFilter).Clear,
		"Intersect":       func(f *BloomFilter) { must(t, f.Intersect(empty)) },
		"UnmarshalBinary": func(f *BloomFilter) { must(t, f.UnmarshalBinary(empty.ToBytes())) },
	} {
		f, err := FromBytes(data)
		must(t, err)
		want := f.Copy()
		change(want)
		var got bytes.Buffer
		_, err = f.WriteTo(writerFunc(func(p []byte) (int, error) {
			change(f) // would deadlock if WriteTo held the lock
			return got.Write(p)
		}))
		must(t, err)
		for i, b := range got.Bytes() {
			if b&data[i] != data[i] || got.Len() != len(data) {
				t.Fatalf("%s took bits out of byte %d of %d", name, i, got.Len())
			}
		}
		if !f.Equal(want) {
			t.Errorf("%s during WriteTo was lost", name)
		}
	}
}

func TestOnlyClearingDuringWriteToCopiesTheFilter(t *testing.T) {
	f, n := newFilter(t, 1e6, 0.01), 0
	wantAllocatedAtMost(t, 2*blockSize, func() {
		_, err := f.WriteTo(writerFunc(func(p []byte) (int, error) {
			n++
			f.Put(n)
			f.PutBatch([]int{-n})
			return len(p), f.Merge(f)
		}))
		must(t, err)
		f.Clear()
	})
}

// wholeReaders read a stream to its end.
var wholeReaders = []func(io.Reader) (*BloomFilter, error){
	ReadFrom,
	func(r io.Reader) (*BloomFilter, error) { return ReadFromWithLimit(r, 1<<20) },
	func(r io.Reader) (*BloomFilter, error) { return ReadLegacyFromWithLimit(r, 1<<20) },
}

func gzipped(t *testing.T, data []byte) []byte {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	packer.Write(data)
	must(t, packer.Close())
	return packed.Bytes()
}

func TestNoFlippedBitInGzipOpensAsAnotherFilter(t *testing.T) {
	want := fixture(t, "mitz64.bin")
	packed := gzipped(t, want)
	for bit := range 8 * len(packed) {
		damaged := bytes.Clone(packed)
		damaged[bit/8] ^= 1 << (bit % 8)
		unpacked, err := gzip.NewReader(bytes.NewReader(damaged))
		if err != nil {
			continue
		}
		if f, err := wholeReaders[bit%len(wholeReaders)](unpacked); err == nil {
			wantBytes(t, f.ToBytes(), want)
		}
	}
}

// A readerFunc is a reader that can do nothing else.
type readerFunc func([]byte) (int, error)

func (r readerFunc) Read(p []byte) (int, error) { return r(p) }

func TestAnErrorThatComesOnceWithTheLastBytesIsReturned(t *testing.T) {
	readNext := func(r io.Reader) (*BloomFilter, error) { return ReadNext(r, 606) }
	for _, broken := range []error{errors.New("bad checksum"), io.ErrUnexpectedEOF} {
		for _, read := range append(wholeReaders, readNext) {
			rest := bytes.NewReader(fixture(t, "mitz64.bin"))
			_, err := read(readerFunc(func(p []byte) (int, error) {
				n, err := rest.Read(p)
				if n > 0 && rest.Len() == 0 {
					return n, broken
				}
				return n, err
			}))
			wantError(t, err, broken)
		}
	}
}

func TestOtherDataAfterASnapshotIsRefusedWithoutWaitingForMore(t *testing.T) {
	staysOpen := readerFunc(func([]byte) (int, error) {
		t.Error("the reader waited for more")
		return 0, io.EOF
	})
	for _, saved := range [][]byte{fixture(t, "mitz64.bin"), testdata(t, "long_funnel_v1.bin")} {
		for _, read := range wholeReaders {
			_, err := read(io.MultiReader(bytes.NewReader(saved), bytes.NewReader([]byte{1}), staysOpen))
			wantError(t, err, ErrInvalidSnapshot, "ReadNext")
			if _, err := read(bytes.NewReader(nil)); err != io.EOF {
				t.Errorf("an empty stream gives %v", err)
			}
		}
	}
	_, err := ReadNext(io.MultiReader(bytes.NewReader(fixture(t, "mitz64.bin")), staysOpen), 606)
	must(t, err)
	_, err = ReadNext(bytes.NewReader(fixture(t, "mitz64.bin")), 605)
	wantError(t, err, ErrTooLarge, "ReadNext")
}
