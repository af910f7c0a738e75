package main

import (
	"bytes"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"uuid"

	"github.com/bloomfilter/bloomfilter"
)

// A funnel turns a key as typed into the bytes that a Java funnel would hash.
// Its errors do not quote the key.
type funnel struct {
	name, java string
	isText     bool
	put        func(key []byte, sink *bloomfilter.Sink) error // nil if the key is its own bytes
}

func (f funnel) String() string { return f.name }

var funnels = []funnel{
	{"utf8", "stringFunnel(UTF_8)", true, nil},
	textFunnel("utf16", "stringFunnel(UTF_16)", bloomfilter.UTF16),
	textFunnel("utf16be", "stringFunnel(UTF_16BE)", bloomfilter.UTF16BE),
	textFunnel("utf16le", "stringFunnel(UTF_16LE)", bloomfilter.UTF16LE),
	textFunnel("latin1", "stringFunnel(ISO_8859_1)", bloomfilter.ISO88591),
	textFunnel("ascii", "stringFunnel(US_ASCII)", bloomfilter.USASCII),
	textFunnel("chars", "unencodedCharsFunnel()", bloomfilter.UTF16LE),
	{"int", "integerFunnel()", false, putInt},
	{"long", "longFunnel()", false, putLong},
	{"hex", "byteArrayFunnel()", false, putHex},
	{"uuid", "putLong(mostSignificantBits).putLong(leastSignificantBits)", false, putUUID},
	{legacyInt, "none: a Go int in the legacy library up to v0.1.2", false, putLegacyInt},
}

var utf8Funnel = &funnels[0]

func putInt(key []byte, sink *bloomfilter.Sink) error {
	n, err := parseDecimal(key, 32)
	sink.PutInt(int32(n))
	return err
}

func putLong(key []byte, sink *bloomfilter.Sink) error {
	n, err := parseDecimal(key, 64)
	sink.PutLong(n)
	return err
}

func putHex(key []byte, sink *bloomfilter.Sink) error {
	var buffer [64]byte
	data, err := hex.AppendDecode(buffer[:0], key)
	if err != nil {
		return errNotHex
	}
	sink.PutBytes(data)
	return nil
}

func putUUID(key []byte, sink *bloomfilter.Sink) error {
	var id uuid.UUID
	if id.UnmarshalText(key) != nil {
		return errNotUUID
	}
	bloomfilter.UUIDFunnel(id, sink)
	return nil
}

// putLegacyInt encodes a Go int as OldPanda/bloomfilter v0.1.0 to v0.1.2 did.
func putLegacyInt(key []byte, sink *bloomfilter.Sink) error {
	n, err := parseDecimal(key, 64)
	sink.PutInt(int32(n))
	if n != int64(int32(n)) {
		sink.PutInt(0)
	}
	return err
}

const legacyInt = "legacy-int"

var (
	errNotHex     = errors.New("the key is not pairs of hexadecimal digits")
	errNotUUID    = errors.New("the key is not a UUID, such as 123e4567-e89b-12d3-a456-426614174000")
	errNotDecimal = errors.New("the key is not a whole decimal number")
)

// funnelFlag gives a funnel with no name unless the flag is set.
func funnelFlag(flags *flag.FlagSet, byDefault string) *funnel {
	f := new(funnel)
	choiceVar(flags, f, "funnel", "the `encoding` of keys, which must match Java's funnel", byDefault, funnels)
	return f
}

const recordedOrUTF8 = "the one that the snapshot records, or else utf8"

func (f *funnel) orUTF8() *funnel {
	if f.name == "" {
		return utf8Funnel
	}
	return f
}

// funnelFor returns the funnel for what a snapshot records, or for none. It is nil
// for one that is not built in here.
func funnelFor(javaFunnel string) *funnel {
	if javaFunnel == "" {
		return utf8Funnel
	}
	for i := range funnels {
		if funnels[i].java == strings.ReplaceAll(javaFunnel, "-", "_") {
			return &funnels[i]
		}
	}
	return nil
}

// contradicts reports whether Java certainly gave keys other bytes than f does.
func (f *funnel) contradicts(javaFunnel string) bool {
	recorded := funnelFor(javaFunnel)
	switch {
	case javaFunnel == "" || f.name == "hex": // which stands for any bytes
		return false
	case recorded == nil:
		return strings.HasPrefix(javaFunnel, "stringFunnel(") // in a charset that we lack
	case recorded.name == "hex":
		return false
	case recorded.name == "chars" || recorded.name == "utf16le":
		return f.name != "chars" && f.name != "utf16le"
	}
	return f.name != recorded.name
}

func textFunnel(name, java string, charset bloomfilter.Charset) funnel {
	return funnel{name, java, true, func(key []byte, sink *bloomfilter.Sink) error {
		sink.PutString(string(key), charset)
		return nil
	}}
}

func parseDecimal(key []byte, bits int) (int64, error) {
	n, err := strconv.ParseInt(string(key), 10, bits)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("the number is outside the range of a signed %d-bit integer", bits)
	}
	if err != nil {
		return 0, errNotDecimal
	}
	return n, nil
}

// A spaceRule says what to do with white space around a text key.
type spaceRule string

const (
	refuseSpace spaceRule = "error"
	trimSpace   spaceRule = "trim"
	keepSpace   spaceRule = "keep"
)

func (r spaceRule) String() string { return string(r) }

// encode returns a key as it was understood, and the bytes to hash, which may be in sink.
func (f *funnel) encode(key []byte, space spaceRule, sink *bloomfilter.Sink) (understood, encoded []byte, err error) {
	mayHaveSpace := len(key) > 0 && !(printable(key[0]) && printable(key[len(key)-1]))
	if mayHaveSpace && !(f.isText && space == keepSpace) {
		trimmed := bytes.TrimSpace(key)
		if f.isText && space == refuseSpace && len(trimmed) != len(key) {
			return nil, nil, errors.New("the key has white space around it; add -space trim or -space keep")
		}
		if trimmed == nil {
			trimmed = key[:0] // still a key, though an empty one
		}
		key = trimmed
	}
	if f.put == nil {
		return key, key, nil
	}
	sink.Reset()
	err = f.put(key, sink)
	return key, sink.Bytes(), err
}
