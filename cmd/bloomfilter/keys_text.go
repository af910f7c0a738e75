package main

import (
	"bytes"
	"errors"
	"fmt"
)

// This file has the rules that show text not to be what the flags say. Each holds for every line.

var (
	errUTF16          = errors.New("the line has a NUL byte, as UTF-16 text and binary files do; save it as UTF-8, or use -funnel hex for binary keys")
	errCarriageReturn = errors.New("the line has a carriage return inside it; end lines with LF or CRLF")
	errQuotedLine     = errors.New("the line is in quotes, as in a CSV file; add -field 1 -separator , to take them off, or -whole-lines if they are part of the key")
)

func tooLong(limit int) error { return fmt.Errorf("the line is longer than %d bytes", limit) }

// checkLineForm refuses a line, with its ending, that is not one line at all. It holds
// even for dedupe, which takes any other bytes.
func checkLineForm(line []byte, number int) error {
	if isUTF16(line, number) {
		return errUTF16
	}
	// Lines that end in CR alone come as one last line that has no LF.
	mayBeSeveral := !bytes.HasSuffix(line, []byte("\n")) && (number == 1 || bytes.HasSuffix(line, []byte("\r")))
	if mayBeSeveral && bytes.IndexByte(withoutEnding(line), '\r') >= 0 {
		return errCarriageReturn
	}
	return nil
}

// isUTF16 goes by a byte-order mark, or by a start in which every other byte is NUL.
func isUTF16(line []byte, number int) bool {
	hasMark := bytes.HasPrefix(line, []byte("\xff\xfe")) || bytes.HasPrefix(line, []byte("\xfe\xff"))
	if hasMark && (number == 1 || bytes.IndexByte(line, 0) >= 0) {
		return true
	}
	start := line[:min(len(line), 8)]
	for i := 1; i < len(start); i++ {
		if (start[i] == 0) == (start[i-1] == 0) {
			return false
		}
	}
	return bytes.Count(start, []byte{0}) >= 2
}

// checkText refuses what may be valid UTF-8, but shows that a file is not lines of it.
func checkText(text []byte) error {
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return errUTF16
	case bytes.IndexByte(text, '\r') >= 0:
		return errCarriageReturn
	}
	return nil
}

// checkKey is for a key from any kind of file.
func (k *keyFormat) checkKey(key []byte) error {
	switch {
	case len(key) > maxKeySize && !k.takesWholeRecords():
		return fmt.Errorf("the key is longer than %d bytes", maxKeySize)
	case k.anyBytes:
		return nil
	}
	return checkText(key)
}

// expectsBareKeys is true if no flag says what else a line may have in it.
func (k *keyFormat) expectsBareKeys() bool { return !k.wholeLines && k.field == 0 && !k.anyBytes }

// checkLine is for a line of a list or a log. A list's line must be only its key.
func (b *block) checkLine(line, key []byte) error {
	k := b.format
	if len(line) > k.maxLine() {
		return tooLong(k.maxLine())
	}
	if !k.passesLines && bytes.IndexByte(line, '\r') >= 0 { // which could hide the keys after it
		return checkText(line)
	}
	if err := k.checkKey(key); err != nil {
		return err
	}
	if !k.expectsBareKeys() {
		return nil
	}
	const advice = "to take its first word, add -field 1 -separator ' ', or add -whole-lines if it is all one key"
	switch {
	case bytes.IndexByte(line, '\t') >= 0 && bytes.IndexByte(bytes.TrimSpace(line), '\t') >= 0:
		return errors.New("the line has a tab inside it; " + advice)
	case k.comment != "" && (bytes.Contains(line, []byte(" "+k.comment)) || bytes.Contains(line, []byte("\t"+k.comment))):
		return errors.New("the line seems to end in a comment; " + advice)
	case b.unnamed && len(line) > 1 && line[0] == '"' && line[len(line)-1] == '"':
		return errQuotedLine
	}
	return nil
}
