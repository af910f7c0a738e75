package main

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"
)

func tooLong(limit int) error { return fmt.Errorf("the line is longer than %d bytes", limit) }

// cutLine returns the first line with its ending, and what follows.
func cutLine(data []byte) (line, rest []byte) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		return data, nil
	}
	return data[:end+1], data[end+1:]
}

// withoutMark drops a byte-order mark. Files that were joined have one on later lines too.
func withoutMark(line []byte) []byte {
	if len(line) >= len(byteOrderMark) && string(line[:len(byteOrderMark)]) == byteOrderMark {
		return line[len(byteOrderMark):]
	}
	return line
}

func withoutEnding(line []byte) []byte {
	if n := len(line); n > 0 && line[n-1] == '\n' {
		line = line[:n-1]
	}
	if n := len(line); n > 0 && line[n-1] == '\r' {
		line = line[:n-1]
	}
	return line
}

func (k *keyFormat) isComment(line []byte) bool {
	return k.comment != "" && bytes.HasPrefix(line, []byte(k.comment))
}

// isBlank counts white space as nothing, unless it is to be kept.
func (k *keyFormat) isBlank(key []byte) bool {
	return len(key) == 0 || !printable(key[0]) && *k.space != keepSpace && len(bytes.TrimSpace(key)) == 0
}

// printable is a quick way to see that a byte is no part of white space.
func printable(b byte) bool { return b > ' ' && b < utf8.RuneSelf }

// split makes a record of each line. After an error it has those before the bad one.
func (b *block) split() error {
	if b.isSplit {
		return nil
	}
	b.isSplit = true
	k := b.format
	needsChecks := !k.anyBytes && (bytes.IndexByte(b.data, 0) >= 0 || bytes.IndexByte(b.data, '\r') >= 0 || len(b.data) > maxKeySize)
	refusesQuotes := b.unnamed && !k.wholeLines && k.field == 0
	b.makeRoomForRecords()
	rest := b.data
	for line := b.firstLine; len(rest) > 0; line++ {
		var text []byte
		text, rest = cutLine(rest)
		key, err := k.keyOfLine(withoutEnding(withoutMark(text)))
		if err != nil {
			return lineError{b.name, line, err}
		}
		if needsChecks {
			if err := checkText(key); err != nil {
				return lineError{b.name, line, err}
			}
		}
		if refusesQuotes && len(key) > 1 && key[0] == '"' && key[len(key)-1] == '"' {
			return lineError{b.name, line, errQuotedLine}
		}
		b.records = append(b.records, record{text: text, key: key, line: line})
	}
	return nil
}

var errQuotedLine = errors.New("the line is in quotes, as in a CSV file; add -field 1 to take them off, or -whole-lines if they are part of the key")

// keyOfLine returns nil for a line that has no key.
func (k *keyFormat) keyOfLine(line []byte) ([]byte, error) {
	if k.isComment(line) || k.isBlank(line) {
		return nil, nil
	}
	if !k.splitsOnBlanks() {
		return line, nil
	}
	field := nthWord(line, k.field)
	if field == nil && !k.passesLines {
		return nil, fmt.Errorf("the line has fewer than %d fields; if it is a comment, add -comment", k.field)
	}
	return field, nil
}

// nthWord returns one of the fields between spaces and tabs, counting from 1, or nil.
func nthWord(line []byte, n int) []byte {
	isBlank := func(i int) bool { return line[i] == ' ' || line[i] == '\t' }
	start, end := 0, 0
	for range n {
		for start = end; start < len(line) && isBlank(start); {
			start++
		}
		if start == len(line) {
			return nil
		}
		for end = start; end < len(line) && !isBlank(end); {
			end++
		}
	}
	return line[start:end]
}

// checkText refuses what may be valid UTF-8, but shows that a file is not lines of it.
func checkText(text []byte) error {
	switch {
	case len(text) > maxKeySize:
		return tooLong(maxKeySize)
	case bytes.IndexByte(text, 0) >= 0:
		return errors.New("the line has a NUL byte, as UTF-16 text and binary files do; save it as UTF-8, or use -funnel hex for binary keys")
	case bytes.IndexByte(text, '\r') >= 0:
		return errors.New("the line has a carriage return inside it; end lines with LF or CRLF")
	}
	return nil
}
