//go:build go1.22
// +build go1.22

package main

import (
	"bytes"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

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
	{"int", "integerFunnel()", false, func(key []byte, sink *bloomfilter.Sink) error {
		n, err := parseDecimal(key, 32)
		sink.PutInt(int32(n))
		return err
	}},
	{"long", "longFunnel()", false, func(key []byte, sink *bloomfilter.Sink) error {
		n, err := parseDecimal(key, 64)
		sink.PutLong(n)
		return err
	}},
	{"hex", "byteArrayFunnel()", false, func(key []byte, sink *bloomfilter.Sink) error {
		var buffer [64]byte
		data, err := hex.AppendDecode(buffer[:0], key)
		if err != nil {
			return errNotHex
		}
		sink.PutBytes(data)
		return nil
	}},
	{"uuid", "putLong(mostSignificantBits).putLong(leastSignificantBits)", false, func(key []byte, sink *bloomfilter.Sink) error {
		var digits [32]byte
		if len(key) == 36 && key[8] == '-' && key[13] == '-' && key[18] == '-' && key[23] == '-' {
			key = append(append(append(append(append(digits[:0], key[:8]...), key[9:13]...), key[14:18]...), key[19:23]...), key[24:]...)
		}
		var id [16]byte
		if len(key) != len(digits) {
			return errNotUUID
		} else if _, err := hex.Decode(id[:], key); err != nil {
			return errNotUUID
		}
		bloomfilter.UUIDFunnel(id, sink)
		return nil
	}},
	// OldPanda/bloomfilter v0.1.0 to v0.1.2 hashed a Go int like this.
	{legacyInt, "none: a Go int in the legacy library up to v0.1.2", false, func(key []byte, sink *bloomfilter.Sink) error {
		n, err := parseDecimal(key, 64)
		if sink.PutInt(int32(n)); n != int64(int32(n)) {
			sink.PutInt(0)
		}
		return err
	}},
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

// recordedFunnel returns the funnel for what a Java stream recorded, or for none.
func recordedFunnel(javaFunnel string) (f *funnel, known bool) {
	for i := range funnels {
		if javaFunnel == "" || funnels[i].java == strings.ReplaceAll(javaFunnel, "-", "_") {
			return &funnels[i], true
		}
	}
	return nil, false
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
	} else if err != nil {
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
	if !utf8.Valid(key) {
		return nil, nil, errors.New("the text is not UTF-8; save or convert it as UTF-8")
	}
	if len(key) > 0 && !(printable(key[0]) && printable(key[len(key)-1])) {
		if trimmed := bytes.TrimSpace(key); !f.isText || space == trimSpace {
			key = trimmed
		} else if len(trimmed) != len(key) && space == refuseSpace {
			return nil, nil, errors.New("the key has white space around it; add -space trim or -space keep")
		}
	}
	if f.put == nil {
		return key, key, nil
	}
	sink.Reset()
	err = f.put(key, sink)
	return key, sink.Bytes(), err
}
