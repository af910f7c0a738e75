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
	{funnelFormat.mark, "the Java funnel of the snapshot before them; read that file with FromBytes, or from a reader that can seek"},
	{"PK\x03\x04", "a zip or jar archive; extract the snapshot first"},
	{"\x00\x00\x00\x01\x00\x00", sparkFilter}, // its version, and the start of its hash count
	{"\x00\x00\x00\x02\x00\x00", sparkFilter},
}

const sparkFilter = "like Spark's own BloomFilter, which hashes differently and is not a Guava snapshot; rebuild it from its keys"

// identify says what data is, if it is recognizably not a snapshot.
func identify(data []byte) string {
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
	start := data[:smaller(len(data), headerSize)]
	if len(start) == headerSize && bytes.IndexFunc(start, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\r' && r != '\t' }) < 0 {
		return "text, not a Guava snapshot; if it is base64 or hex, decode it first"
	}
	return ""
}
