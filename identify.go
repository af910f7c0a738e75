package bloomfilter

import (
	"bytes"
	"fmt"
)

// foreignStarts name what people pass for a snapshot by mistake.
var foreignStarts = []struct{ start, what string }{
	{"\xAC\xED", "Java serialization (AC ED); read them with FromJavaSerialized"},
	{"\x1F\x8B", "gzip (1F 8B); decompress them first"},
	{"\x28\xB5\x2F\xFD", "Zstandard; decompress them first"},
	{funnelFormat.mark, "the Java funnel of the snapshot before them; read the two together, with FromBytes or ReadFrom"},
	{"PK\x03\x04", "a zip or jar archive; extract the snapshot first"},
	{"\x00\x00\x00\x01\x00\x00", sparkFilter + ", unless they are Apache Pinot's, which has a snapshot after 8 bytes that you must skip"},
	{"\x00\x00\x00\x02\x00\x00", sparkFilter},
}

// sparkFilter describes bytes that start with a version and a small hash count.
const sparkFilter = "like Spark's own BloomFilter, which hashes differently and is not a Guava snapshot; rebuild it from its keys"

// pinotHeader is the filter type and version that Apache Pinot writes before a snapshot.
const pinotHeader = "\x00\x00\x00\x01\x00\x00\x00\x01"

func isPinotFile(data []byte) bool {
	if !bytes.HasPrefix(data, []byte(pinotHeader)) {
		return false
	}
	h, ok := peekHeader(data[len(pinotHeader):])
	return ok && h.size() == int64(len(data)-len(pinotHeader))
}

// identify says what data is, if it is recognizably not a snapshot.
func identify(data []byte) string {
	if isPinotFile(data) {
		return "a Guava snapshot behind 8 other bytes, as Apache Pinot writes it; skip those"
	}
	for _, f := range foreignStarts {
		if bytes.HasPrefix(data, []byte(f.start)) {
			return f.what
		}
	}
	for _, f := range []format{scalableFormat, rotatingFormat, cuckooFormat, tableFormat, redisFormat} {
		if bytes.HasPrefix(data, []byte(f.mark)) {
			return fmt.Sprintf("this library's saved %s, not a Guava snapshot; read them with %s", f.kind, f.reader)
		}
	}
	if len(data) >= headerSize && isASCIIText(data[:headerSize]) {
		return "text, not a Guava snapshot; if it is base64 or hex, decode it first"
	}
	return ""
}

func isASCIIText(data []byte) bool {
	for _, b := range data {
		isPrintable := b >= ' ' && b <= '~'
		if !isPrintable && b != '\n' && b != '\r' && b != '\t' {
			return false
		}
	}
	return true
}
