package bloomfilter

import (
	"bytes"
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

func TestOtherJavaStreamsAreRefused(t *testing.T) {
	changed := func(old, new string) []byte {
		return bytes.Replace(fixture(t, "mitz64_string.ser"), []byte(old), []byte(new), 1)
	}
	for mention, data := range map[string][]byte{
		"FromBytes":           fixture(t, "mitz64.bin"),
		"trailing":            fixture(t, "refused_two.ser"),
		"java.util.ArrayList": fixture(t, "refused_list.ser"),
		"strategy is neither": fixture(t, "refused_strategy.ser"),
		"neither MURMUR":      changed("MITZ_64", "MITZ_65"),
		"nor MURMUR":          changed("BloomFilterStrategies", "BloomFilterStrategiez"),
		"start with an obj":   []byte("\xac\xed\x00\x05t\x00\x01a"),
		"unknown layout":      changed("numHashFunctions", "numHashFunctionz"),
		"hash count is 263":   changed("xp\x00\x00\x00\x07", "xp\x00\x00\x01\x07"),
		"not a Java long[]":   changed("ur\x00\x02[J", "ur\x00\x02[D"),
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
