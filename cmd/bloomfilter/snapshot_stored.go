//go:build go1.22
// +build go1.22

package main

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"unicode"
)

// stored is a filter's bytes, with any gzip and text encoding taken off.
type stored struct {
	*input
	data      []byte
	encodings []string // outermost first
	unmap     func()
}

func (s *stored) close() {
	if s.unmap != nil {
		s.unmap()
	}
	s.input.close()
}

func (s *stored) read(l *limit) (err error) {
	if s.gzipped {
		s.encodings = []string{"gzip"}
	}
	if s.regular == nil {
		s.data, err = readUpTo(s.Reader, l)
	} else if err = l.check(s.info.Size(), true); err == nil {
		s.data, s.unmap, err = mapFile(s.regular, int(s.info.Size()))
	}
	if err == nil && isText(s.data) {
		var encoding string
		s.data, encoding, err = decodeText(s.data)
		if s.encodings = append(s.encodings, encoding); err == nil && bytes.HasPrefix(s.data, []byte(gzipMark)) {
			var unpacked io.Reader
			if unpacked, err = gunzip(bytes.NewReader(s.data)); err == nil {
				s.encodings = append(s.encodings, "gzip")
				s.data, err = readUpTo(unpacked, l)
			}
		}
	}
	if err == nil && len(s.data) == 0 {
		return errors.New("it is empty")
	}
	return err
}

// readUpTo reads input of unknown size, and refuses a writeTo snapshot on its header's word.
func readUpTo(r io.Reader, l *limit) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(r, headerSize))
	if err == nil && len(start) == headerSize && start[0] <= 1 && start[1] > 0 && start[2] <= math.MaxInt8 {
		err = l.check(headerSize+8*int64(binary.BigEndian.Uint32(start[2:])), false)
	}
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), r), int64(l.bytes)+1))
	if err != nil {
		return nil, err
	}
	return data, l.check(int64(len(data)), false)
}

// isText can go by the start, since every binary form has a control byte there.
func isText(data []byte) bool {
	start := bytes.TrimPrefix(data, []byte(mark))
	start = start[:min(len(start), 16)]
	return len(start) > 0 && !bytes.ContainsFunc(start, func(r rune) bool { return r > '~' || r < ' ' && !unicode.IsSpace(r) })
}

// decodeText reads hex, or base64 of either alphabet, in any lines and perhaps as a JSON string.
func decodeText(text []byte) (data []byte, encoding string, err error) {
	text = bytes.Trim(bytes.TrimSpace(bytes.TrimPrefix(text, []byte(mark))), `"`)
	digits := make([]byte, 0, len(text))
	for _, b := range text {
		if b > ' ' {
			digits = append(digits, b)
		}
	}
	// No form's base64 starts with a digit, or as Java's hex does.
	if len(digits) >= 4 && (digits[0] >= '0' && digits[0] <= '9' || bytes.EqualFold(digits[:4], []byte("aced"))) {
		encoding = "hex"
		data, err = hex.AppendDecode(nil, bytes.TrimPrefix(digits, []byte("0x")))
	} else {
		alphabet := base64.RawStdEncoding
		if encoding = "base64"; bytes.ContainsAny(digits, "-_") {
			alphabet = base64.RawURLEncoding
		}
		data, err = alphabet.AppendDecode(nil, bytes.TrimRight(digits, "="))
	}
	if err != nil {
		return nil, "", fmt.Errorf("it is text, but not a whole snapshot in hex or base64: %w", err)
	}
	return data, encoding, nil
}
