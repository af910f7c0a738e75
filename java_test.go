package bloomfilter

import (
	"bytes"
	"encoding/binary"
	"flag"
	"io"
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

func TestFilterObjectsAreAStreamsOnlyFilters(t *testing.T) {
	if filters := openAll(t, "two_mixed.ser"); len(filters) != 1 || !filters[0].Equal(open(t, "mitz32.bin")) {
		t.Errorf("got %v", filters)
	}
}
