package bloomfilter

import (
	"bytes"
	"encoding/binary"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"testing"
)

func TestNumbersAreNotTakenForAFilter(t *testing.T) {
	wantError(t, javaError(fixture(t, "numbers_only.ser")), ErrInvalidSnapshot, "JavaBlocks")
	longs := bytes.Repeat([]byte{7}, 8*20)
	for _, versionAndCount := range []string{"0000000100000014", "0000012c00000014", "000161" + "0000000100000014"} {
		wantError(t, javaError(inBlock(unhex(t, versionAndCount), longs)), ErrInvalidSnapshot, "JavaBlocks")
	}
}

func TestJavaBlocksOpensWhatIsRefused(t *testing.T) {
	data := fixture(t, "counted.ser")
	wantError(t, javaError(data), ErrInvalidSnapshot, "more than one way", "JavaBlocks")
	runs, err := JavaBlocks(data)
	must(t, err)
	if len(runs) != 1 {
		t.Fatalf("got %d runs, want 1", len(runs))
	}
	wantBytes(t, runs[0], append(unhex(t, "000100000046"), fixture(t, "mitz64.bin")...))

	for name, want := range map[string][][]byte{
		"in_company.ser":        {unhex(t, "00000003"+"00000001"+"0000000000000005"), []byte("\x00\x03end")},
		"in_skipped_fields.ser": {append(unhex(t, "00000001"), fixture(t, "mitz64.bin")...)},
		"sparse_in_blocks.ser":  {fixture(t, "sparse.bin")},
		"two_mixed.ser":         {fixture(t, "mitz64.bin")},
		"mitz64_string.ser":     nil,
	} {
		runs, err := JavaBlocks(fixture(t, name))
		must(t, err)
		wantBytes(t, bytes.Join(runs, []byte("|")), bytes.Join(want, []byte("|")))
	}
	_, err = JavaBlocks(fixture(t, "mitz64.bin"))
	wantError(t, err, ErrInvalidSnapshot, "AC ED")
}

func TestASmallFilterBeforeALargeOneIsFoundToo(t *testing.T) {
	filters := openAll(t, "small_then_large.ser")
	if len(filters) != 2 || filters[0].BitSize() != 960 || !filters[1].Equal(open(t, "mitz64.bin")) {
		t.Errorf("got %v", filters)
	}
}

func TestOneFilterOpensAfterAVersionOrAName(t *testing.T) {
	for _, before := range []string{"", "01", "0002", "00000000", "00000001", "0000000000000003", "00057573657273", "00000001" + "000161"} {
		for _, name := range []string{"mitz64.bin", "mitz32.bin", "mitz64_empty.bin", "sparse.bin", "funnel_long.bin"} {
			f, err := FromJavaSerialized(inBlock(unhex(t, before), fixture(t, name)))
			if err != nil || !f.Equal(open(t, name)) {
				t.Errorf("%s after %q: got %v, %v", name, before, f, err)
			}
		}
	}
}

func TestATinyFilterMustFillItsRun(t *testing.T) {
	tiny := newFilter(t, 5, 0.01).ToBytes()
	must(t, javaError(inBlock(tiny)))
	wantError(t, javaError(inBlock([]byte{9}, tiny)), ErrInvalidSnapshot, "JavaBlocks")
	wantError(t, javaError(inBlock(tiny, fixture(t, "mitz64.bin"))), ErrInvalidSnapshot, "JavaBlocks")
}

// A short and an int make a header, for a snapshot that can end anywhere near the real one.
func TestNoCountBeforeAFilterGivesAWrongOne(t *testing.T) {
	want := open(t, "mitz64.bin")
	for _, version := range [][]byte{{0, 1}, {1, 1}} {
		for count := range byte(120) {
			for after := range 40 {
				data := inBlock(version, []byte{0, 0, 0, count}, want.ToBytes(), bytes.Repeat([]byte{9}, after))
				f, err := FromJavaSerialized(data)
				if err == nil && !f.Equal(want) {
					t.Fatalf("version %v, count %d and %d bytes after give %v", version, count, after, f)
				}
			}
		}
	}
}

func TestRandomJavaStreamsGiveTheirFiltersOrAnError(t *testing.T) {
	if *randomStreams == "" {
		t.Skip("guava_dump_files/guava.sh runs this")
	}
	data, err := os.ReadFile(*randomStreams)
	must(t, err)
	records := cursor{data: data}
	streams, opened := 0, 0
	for ; records.remaining() > 0; streams++ {
		stream := records.take(records.number(4))
		want := make([][]byte, records.number(4))
		for i := range want {
			want[i] = records.take(records.number(4))
		}
		must(t, records.err)

		filters, err := AllFromJavaSerialized(stream, math.MaxInt)
		if err != nil {
			wantError(t, err, ErrInvalidSnapshot, "JavaBlocks")
			runs, err := JavaBlocks(stream)
			must(t, err)
			for _, snapshot := range want {
				if !bytes.Contains(bytes.Join(runs, nil), snapshot) {
					t.Errorf("stream %d: JavaBlocks lacks a filter", streams)
				}
			}
			continue
		}
		opened++
		var got [][]byte
		for _, f := range filters {
			got = append(got, f.ToBytes())
		}
		if len(got) != len(want) || !bytes.Equal(bytes.Join(got, nil), bytes.Join(want, nil)) {
			t.Errorf("stream %d: got %d filters for %d, or wrong ones; it starts %.64x", streams, len(got), len(want), stream)
		}
	}
	t.Logf("%d of %d streams opened", opened, streams)
	if streams < 2000 || opened < streams/4 {
		t.Error("that is too few")
	}
}

// sparseFilter has any size from 8 words up, and a tenth of its planned keys or a random share.
func sparseFilter(t *testing.T, random *rand.Rand, strategy Strategy) *BloomFilter {
	planned := int(60 * math.Pow(300, random.Float64()))
	f, err := NewBloomFilterWithStrategy(planned, 0.01, strategy)
	must(t, err)
	for range []int{planned / 10, random.IntN(planned / 2)}[random.IntN(2)] {
		f.Put(random.Int64())
	}
	return f
}

var loneStreams = flag.Int("lone", 2000, "how many streams TestASparseFilterThatIsAloneOpens tries")

func TestASparseFilterThatIsAloneOpens(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range *loneStreams {
		want := sparseFilter(t, random, []Strategy{&Murur128Mitz64{}, &Murur128Mitz32{}}[i%2])
		f, err := FromJavaSerialized(inBlock(want.ToBytes()))
		if err != nil || !f.Equal(want) {
			t.Errorf("stream %d, %v: %v", i, want, err)
		}
	}
}

// The short and the int are a header for a snapshot that fills the run exactly.
func TestACountThatFitsTheRunHidesNoSparseFilter(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 500 {
		hidden := sparseFilter(t, random, &Murur128Mitz64{})
		count := binary.BigEndian.AppendUint32(nil, uint32(hidden.BitSize()/64+1))
		if f, err := FromJavaSerialized(inBlock([]byte{byte(i % 2), 1}, count, hidden.ToBytes(), []byte{0, 9})); err == nil {
			t.Errorf("stream %d: got %v for %v", i, f, hidden)
		}
	}
}
