package main

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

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

func contentOf(line []byte) []byte { return withoutEnding(withoutMark(line)) }

func (k *keyFormat) isComment(line []byte) bool {
	return k.comment != "" && bytes.HasPrefix(line, []byte(k.comment))
}

// mayIndentComments is true of a list or a log in which leading blanks are no part of a key.
func (k *keyFormat) mayIndentComments() bool { return k.splitsOnBlanks() || *k.space != keepSpace }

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
	needsChecks := b.mayBreakARule()
	b.makeRoomForRecords(b.data)
	rest := b.data
	for line := b.firstLine; len(rest) > 0; line++ {
		var text []byte
		text, rest = cutLine(rest)
		key, err := b.keyOfLine(contentOf(text), needsChecks)
		if err != nil {
			return lineError{b.name, line, err}
		}
		b.records = append(b.records, record{text: text, key: key, line: line})
	}
	return nil
}

// mayBreakARule spares the usual block the checks of each line.
func (b *block) mayBreakARule() bool {
	suspects := "\x00\r"
	if b.format.expectsBareKeys() {
		suspects += "\t\""
	}
	for _, suspect := range []byte(suspects) {
		if bytes.IndexByte(b.data, suspect) >= 0 {
			return true
		}
	}
	return len(b.data) > maxKeySize || b.format.comment != "" && bytes.Contains(b.data, []byte(b.format.comment))
}

// keyOfLine returns nil for a line that has no key.
func (b *block) keyOfLine(line []byte, needsChecks bool) ([]byte, error) {
	k := b.format
	if k.isBlank(line) || k.isComment(line) {
		return nil, nil
	}
	if k.comment != "" && k.mayIndentComments() && k.isComment(bytes.TrimLeft(line, " \t")) {
		return nil, nil
	}
	b.hasRows = true
	key := line
	if k.splitsOnBlanks() {
		key = nthWord(line, k.field)
	}
	if key == nil && !k.passesLines {
		return nil, fmt.Errorf("the line has fewer than %d fields; if it is a comment, add -comment", k.field)
	}
	b.sawKeyPlace = b.sawKeyPlace || key != nil
	if !needsChecks {
		return key, nil
	}
	return key, b.checkLine(line, key)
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
