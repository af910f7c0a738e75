package main

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"unicode"

	"github.com/bloomfilter/bloomfilter"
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

// read takes off any encodings. If the snapshot has other bytes before it, those may
// be text, so text that does not decode is then left as it is.
func (s *stored) read(l *limit, hasPrefix bool) error {
	if err := s.readBytes(l); err != nil {
		return err
	}
	if isText(s.data) {
		if err := s.decodeText(l); err != nil && !hasPrefix {
			return err
		}
	}
	if len(s.data) == 0 {
		return errors.New("it is empty")
	}
	return nil
}

func (s *stored) readBytes(l *limit) (err error) {
	if s.gzipped {
		s.encodings = []string{"gzip"}
	}
	if s.regular == nil {
		s.data, err = readUpTo(s.Reader, l)
		return err
	}
	if err := l.checkKnown(s.info.Size()); err != nil {
		return err
	}
	s.data, s.unmap, err = mapFile(s.regular, int(s.info.Size()))
	if err != nil { // not every system, or file system, can map a file
		s.unmap = nil
		s.data = make([]byte, s.info.Size())
		_, err = io.ReadFull(s.Reader, s.data)
	}
	return err
}

func (s *stored) decodeText(l *limit) error {
	data, encoding, err := fromText(s.data)
	if err != nil {
		return err
	}
	s.data = data
	s.encodings = append(s.encodings, encoding)
	if !bytes.HasPrefix(data, []byte(gzipMark)) {
		return nil
	}
	unpacked, err := gunzip(bytes.NewReader(data))
	if err != nil {
		return err
	}
	s.encodings = append(s.encodings, "gzip")
	s.data, err = readUpTo(unpacked, l)
	return err
}

// readUpTo reads input of unknown size. It refuses a writeTo snapshot as soon as
// its header shows it to be too large.
func readUpTo(r io.Reader, l *limit) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(r, headerSize))
	if err != nil {
		return nil, err
	}
	if _, err := bloomfilter.FromBytesWithLimit(start, l.bytes); errors.Is(err, bloomfilter.ErrTooLarge) {
		return nil, l.exceeded()
	}
	data, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), r), int64(l.bytes)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > l.bytes {
		return nil, l.exceeded()
	}
	return data, nil
}

// textSample is enough to go by, since every binary form has a control byte within it.
const textSample = 16

func isText(data []byte) bool {
	start := withoutMark(data)
	start = start[:min(len(start), textSample)]
	isBinary := func(r rune) bool { return r > '~' || r < ' ' && !unicode.IsSpace(r) }
	return len(start) > 0 && !bytes.ContainsFunc(start, isBinary)
}

// fromText reads hex, or base64 of either alphabet, in any lines and perhaps as a JSON string.
func fromText(text []byte) (data []byte, encoding string, err error) {
	text = bytes.Trim(bytes.TrimSpace(withoutMark(text)), `"`)
	digits := make([]byte, 0, len(text))
	for _, b := range text {
		if b > ' ' {
			digits = append(digits, b)
		}
	}
	encoding = "base64"
	switch {
	case isHex(digits):
		encoding = "hex"
		data, err = hex.AppendDecode(nil, bytes.TrimPrefix(digits, []byte("0x")))
	case bytes.ContainsAny(digits, "-_"):
		data, err = base64.RawURLEncoding.AppendDecode(nil, bytes.TrimRight(digits, "="))
	default:
		data, err = base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(digits, "="))
	}
	if err != nil {
		return nil, "", fmt.Errorf("it is text, but not a whole snapshot in hex or base64: %w", err)
	}
	return data, encoding, nil
}

// isHex can go by the start: no form's base64 starts with a digit, or as Java's hex does.
func isHex(digits []byte) bool {
	return len(digits) >= 4 && (digits[0] >= '0' && digits[0] <= '9' || bytes.EqualFold(digits[:4], []byte("aced")))
}
