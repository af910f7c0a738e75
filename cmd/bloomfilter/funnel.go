//go:build go1.22
// +build go1.22

package main

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/bloomfilter/bloomfilter"
)

// A funnel turns a key as typed into the bytes that a Java funnel would hash.
// Its errors do not quote the key.
type funnel struct {
	name, java string
	isText     bool
	put        func(key []byte, sink *bloomfilter.Sink) error
}

func (f funnel) String() string { return f.name }

var funnels = []funnel{
	{"utf8", "stringFunnel(UTF_8)", true, func(key []byte, sink *bloomfilter.Sink) error {
		sink.PutBytes(key)
		return nil
	}},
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
			return errors.New("the key is not pairs of hexadecimal digits")
		}
		sink.PutBytes(data)
		return nil
	}},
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
		return 0, errors.New("the key is not a whole decimal number")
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

// encode appends a key's bytes to sink, and returns the key as it was understood.
func (f *funnel) encode(key []byte, space spaceRule, sink *bloomfilter.Sink) ([]byte, error) {
	if !utf8.Valid(key) {
		return nil, errors.New("the text is not UTF-8; save or convert it as UTF-8")
	}
	if trimmed := bytes.TrimSpace(key); !f.isText || space == trimSpace {
		key = trimmed
	} else if len(trimmed) != len(key) && space == refuseSpace {
		return nil, errors.New("the key has white space around it; add -space trim or -space keep")
	}
	return key, f.put(key, sink)
}
