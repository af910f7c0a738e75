package bloomfilter

import (
	"bytes"
	"encoding/binary"
	"flag"
	"io"
	"math"
	"os"
	"strings"
	"testing"
)

var serializedFixtures = []string{"mitz32_string.ser", "mitz64_string.ser", "mitz64_enum.ser", "mitz64_lambda.ser", "mitz64_custom.ser"}

func javaError(data []byte) error {
	_, err := FromJavaSerialized(data)
	return err
}

func TestJavaSerializedFiltersOpenWhateverTheFunnel(t *testing.T) {
	for _, name := range serializedFixtures {
		data := fixture(t, name)
		f, err := FromJavaSerializedWithLimit(data, len(data))
		must(t, err)
		wantBytes(t, f.ToBytes(), fixture(t, name[:6]+".bin"))
		wantSetBitsCounted(t, f)
		wantTruncationsRefused(t, data, javaError)
		_, err = FromJavaSerializedWithLimit(data, len(data)-1)
		wantError(t, err, ErrTooLarge)
	}
}

var placeFixtures = []string{
	"in_field.ser", "in_list.ser", "in_map.ser", "in_array.ser", "in_write_object.ser", "in_block.ser", "in_block_with_values.ser",
	"in_skipped_fields.ser",
}

func TestAFilterIsFoundWhereverJavaPutIt(t *testing.T) {
	for _, name := range append(placeFixtures, "in_company.ser", "in_skipped_fields_as_object.ser", "numbers_then_object.ser") {
		f, err := FromJavaSerialized(fixture(t, name))
		must(t, err)
		wantBytes(t, f.ToBytes(), fixture(t, "mitz64.bin"))
	}
	for _, name := range placeFixtures {
		wantTruncationsRefused(t, fixture(t, name), javaError)
	}
	for _, name := range []string{"sparse_in_blocks.ser", "sparse_after_values.ser"} {
		wantBytes(t, openAll(t, name)[0].ToBytes(), fixture(t, "sparse.bin"))
		wantTruncationsRefused(t, fixture(t, name), javaError) // between blocks too
	}
}

func TestAResetStartsReferencesAgain(t *testing.T) {
	data := append([]byte(javaMark+"t\x00\x01ay"), fixture(t, "two_objects.ser")[len(javaMark):]...)
	if filters, err := AllFromJavaSerialized(data, len(data)); len(filters) != 2 {
		t.Errorf("got %v, %v", filters, err)
	}
}

func TestSeveralFiltersComeInOrder(t *testing.T) {
	for _, name := range []string{"two_objects.ser", "two_in_blocks.ser"} {
		filters := openAll(t, name)
		if len(filters) != 2 || !filters[0].Equal(open(t, "mitz64.bin")) || !filters[1].Equal(open(t, "mitz32.bin")) {
			t.Errorf("%s: got %v", name, filters)
		}
	}
	wantError(t, javaError(fixture(t, "two_in_blocks.ser")[:4+5+fullBlock]), io.ErrUnexpectedEOF)
}

func TestWhatOnlyLooksLikeAFilterIsRefused(t *testing.T) {
	words := strings.Repeat("\x55", 16)
	spark := "\x00\x00\x00\x01\x00\x00\x00\x07\x00\x00\x00\x02" + words
	wantError(t, javaError([]byte(javaMark+"w\x1c"+spark)), ErrInvalidSnapshot, "JavaBlocks")
	wantError(t, javaError([]byte(javaMark+"z\x00\x00\x02\x00\x01\x07\x00\x00\x00\x01"+strings.Repeat("x", 506))), ErrInvalidSnapshot, "JavaBlocks")

	// A second filter that refers to the first one's long[], which is handle 6.
	shared := string(fixture(t, "funnel_long.ser")) + "sq\x00\x7e\x00\x00\x00\x00\x00\x07q\x00\x7e\x00\x06"
	wantError(t, javaError([]byte(shared)), ErrInvalidSnapshot, "of its own")
}

func TestOtherJavaStreamsAreRefused(t *testing.T) {
	changed := func(old, new string) []byte {
		return bytes.Replace(fixture(t, "mitz64_string.ser"), []byte(old), []byte(new), 1)
	}
	for mention, data := range map[string][]byte{
		"FromBytes":              fixture(t, "mitz64.bin"),
		"holds 2 filters":        fixture(t, "two_objects.ser"),
		"BloomFilter$SerialFork": changed("SerialForm", "SerialFork"),
		"exception":              append(fixture(t, "in_map.ser"), tagException),
		"strategy is neither":    fixture(t, "refused_strategy.ser"),
		"neither MURMUR":         changed("MITZ_64", "MITZ_65"),
		"nor MURMUR":             changed("BloomFilterStrategies", "BloomFilterStrategiez"),
		"holds no Guava":         []byte("\xac\xed\x00\x05t\x00\x01a"),
		"unknown layout":         changed("numHashFunctions", "numHashFunctionz"),
		"hash count is 263":      changed("xp\x00\x00\x00\x07", "xp\x00\x00\x01\x07"),
		"not a Java long[]":      changed("ur\x00\x02[J", "ur\x00\x02[D"),
	} {
		wantError(t, javaError(data), ErrInvalidSnapshot, mention)
	}
}

// withFunnel returns a serialized filter whose funnel is an object with one
// field, which holds the given stream bytes. Handle 7 is that object's class.
func withFunnel(t *testing.T, field string) []byte {
	data := string(fixture(t, "mitz64_string.ser"))
	start, end := strings.Index(data, "sr\x00Acom"), strings.Index(data, "~r\x00,com")
	const class = "sr\x00\x01F" + "00000000" + "\x02\x00\x01L\x00\x01ft\x00\x03LF;xp"
	return []byte(data[:start] + class + field + data[end:])
}

func TestHostileFunnelsCostLittle(t *testing.T) {
	const nested, array = "sq\x00\x7e\x00\x07", "ur\x00\x03[LF" + "00000000" + "\x02\x00\x00xp"
	must(t, javaError(withFunnel(t, nested+"|\x00\x00\x00\x00\x00\x00\x00\x01a"))) // a long string
	wantError(t, javaError(withFunnel(t, strings.Repeat(nested, 1e5))), ErrTooLarge, "nests")
	wantError(t, javaError(withFunnel(t, array+"\x7f\xff\xff\xff"+strings.Repeat("t\x00\x00", 2e5))), ErrTooLarge, "objects")
	wantError(t, javaError(withFunnel(t, "q\x00\x7e\x01\x00")), ErrInvalidSnapshot, "names nothing")
	ownAncestor := "sr\x00\x01G" + "00000000" + "\x02\x00\x00xq\x00\x7e\x00\x0a"
	wantError(t, javaError(withFunnel(t, ownAncestor)), ErrInvalidSnapshot, "expected a Java class")
	lineage := array + "\x00\x00\x01\x00"
	for i, super := 0, "p"; i < 256; i++ {
		lineage += "r\x00\x01G" + "00000000" + "\x02\x00\x00x" + super
		super = "q\x00\x7e" + string([]byte{byte((12 + i) >> 8), byte(12 + i)})
	}
	wantError(t, javaError(withFunnel(t, lineage)), ErrTooLarge, "nests")
}

var randomStreams = flag.String("streams", "", "the `file` that RandomStreams.java wrote")

// inBlock frames values as one run of a Java stream.
func inBlock(values ...[]byte) []byte {
	run := bytes.Join(values, nil)
	var size [4]byte
	binary.BigEndian.PutUint32(size[:], uint32(len(run)))
	return []byte(javaMark + "z" + string(size[:]) + string(run))
}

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

func TestFilterObjectsAreAStreamsOnlyFilters(t *testing.T) {
	if filters := openAll(t, "two_mixed.ser"); len(filters) != 1 || !filters[0].Equal(open(t, "mitz32.bin")) {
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
