package main

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/bloomfilter/bloomfilter"
)

const (
	maxKeySize    = 1 << 20
	blockSize     = 128 << 10
	byteOrderMark = "\ufeff"

	// maxPassedLine is for the commands that print lines, whose keys may be a small part of them.
	maxPassedLine = 64 << 20
)

// A keyFormat reads key files as its flags say.
type keyFormat struct {
	space      *spaceRule
	column     string
	field      int  // from 1; 0 unless given
	separator  rune // 0 to go by the file's name
	comment    string
	wholeLines bool

	passesLines bool // for a command that prints lines: only a line's key can be wrong
	anyBytes    bool // whether a key need not be text
}

func keyFlags(flags *flag.FlagSet, defaultSpace spaceRule) *keyFormat {
	k := &keyFormat{space: &defaultSpace}
	choiceVar(flags, k.space, "space", "the `rule` for white space around a text key", string(defaultSpace), []spaceRule{refuseSpace, trimSpace, keepSpace})
	flags.StringVar(&k.column, "column", "", "take keys from the table column with this `name`, in any letter case")
	flags.Func("field", "take keys from the field with this `number`, from 1, in a table or log with no header", k.setField)
	flags.Func("separator", "the `character` between fields, or tab; with -field, a space stands for any run of blanks (default: a comma, or a tab for .tsv)", k.setSeparator)
	flags.StringVar(&k.comment, "comment", "", "take no key from lines that start with this `text`, such as '#'")
	flags.BoolVar(&k.wholeLines, "whole-lines", false, "take each line for one key, even in quotes or in a .csv or .tsv file")
	return k
}

func (k *keyFormat) setField(text string) error {
	field, err := parseCount(text)
	if err != nil || field < 1 {
		return errors.New("use a whole number, from 1")
	}
	k.field = field
	return nil
}

func (k *keyFormat) setSeparator(text string) error {
	if text == "tab" || text == `\t` {
		text = "\t"
	}
	separator, size := utf8.DecodeRuneInString(text)
	if size != len(text) || strings.ContainsRune("\x00\"\r\n\ufffd", separator) {
		return errors.New("use one character, such as ';', or tab")
	}
	k.separator = separator
	return nil
}

func (k *keyFormat) check() error {
	switch {
	case k.column != "" && k.field != 0:
		return errors.New("give -column or -field, not both")
	case k.wholeLines && (k.column != "" || k.field != 0):
		return errors.New("give -column or -field, or else -whole-lines, but not both")
	}
	return nil
}

func (k *keyFormat) namesAPart() bool { return k.column != "" || k.field != 0 || k.separator != 0 }

func (k *keyFormat) splitsOnBlanks() bool { return k.field != 0 && k.separator == ' ' }

func (k *keyFormat) isTable(name string) bool {
	return !k.wholeLines && !k.splitsOnBlanks() && (k.namesAPart() || separatorOf(name) != 0)
}

func (k *keyFormat) maxLine() int {
	if k.passesLines {
		return maxPassedLine
	}
	return maxKeySize
}

// A record is a line, or a row of a table.
type record struct {
	text      []byte // as it came, with its line ending
	key       []byte // nil if it has none
	line      int
	isHeading bool // a table's header, or a title above it
}

// A block is some whole lines of a file, and room for the work on them.
type block struct {
	format    *keyFormat
	name      string // "" for the command's arguments
	data      []byte
	firstLine int
	isLast    bool
	unnamed   bool // whether it may be from a table, for all that its name says

	// A table's reader fills in records. For any other input, split does.
	isSplit bool
	records []record

	keys    [][]byte // as Java would hash them: one for each record that has a key
	encoded []byte   // what keys points into, unless that is data
	digests []bloomfilter.Digest
	found   []bool // for each of keys
	output  []byte
}

var blocks = sync.Pool{New: func() any { return &block{data: make([]byte, 0, blockSize)} }}

func (k *keyFormat) newBlock(in *input, firstLine int) *block {
	b := blocks.Get().(*block)
	b.format = k
	b.name = in.name
	b.unnamed = in.unnamed
	b.firstLine = firstLine
	b.isLast = false
	b.isSplit = false
	b.data = b.data[:0]
	b.records = b.records[:0]
	return b
}

// release ends the use of a block, and of every slice into it. One that grew for a
// long line is not kept.
func (b *block) release() {
	if cap(b.data) == blockSize {
		blocks.Put(b)
	}
}

// makeRoomForRecords saves growing them step by step, which doubles the time for a
// small file.
func (b *block) makeRoomForRecords() {
	lines := bytes.Count(b.data, []byte("\n")) + 1
	b.records = slices.Grow(b.records, lines)
}

func (k *keyFormat) argumentBlock(args []string) *block {
	b := &block{format: k, isSplit: true}
	for i, arg := range args {
		b.records = append(b.records, record{key: append([]byte{}, arg...), line: i + 1})
	}
	return b
}

// A keyReader reads files one after another.
type keyReader struct {
	*keyFormat
	lastHeader []string // of the tables so far, so that a repeated one is printed once
}

// read hands each block to emit before it waits for more input.
func (r *keyReader) read(in *input, emit func(*block) error) error {
	if err := r.check(); err != nil {
		return err
	}
	if !r.isTable(in.name) {
		return r.readLines(in, emit)
	}
	t := newTable(r, in.name)
	err := r.readLines(in, func(b *block) error {
		parseErr := t.parse(b)
		return cmp.Or(emit(b), parseErr) // the rows before a bad one still count
	})
	if err != nil {
		return err
	}
	return t.checkEnd()
}

func (k *keyFormat) readLines(in *input, emit func(*block) error) error {
	b := k.newBlock(in, 1)
	for {
		start := len(b.data)
		b.data = slices.Grow(b.data, 1)
		n, err := in.Read(b.data[start:cap(b.data)])
		b.data = b.data[:start+n]
		if err == io.EOF {
			b.isLast = true
			return emit(b)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		lastNewline := bytes.LastIndexByte(b.data[start:], '\n')
		if lastNewline < 0 {
			if len(b.data) > k.maxLine()+len(byteOrderMark+"\r") {
				return lineError{in.name, b.firstLine, tooLong(k.maxLine())}
			}
			continue
		}
		end := start + lastNewline + 1
		next := k.newBlock(in, b.firstLine+bytes.Count(b.data, []byte("\n")))
		next.data = append(next.data, b.data[end:]...)
		b.data = b.data[:end]
		if err := emit(b); err != nil {
			return err
		}
		b = next
	}
}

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

// encodeKeys fills in keys. After an error the block has the records before the bad one.
func (b *block) encodeKeys(f *funnel) error {
	splitErr := b.split()
	checksUTF8 := !(b.format.anyBytes && f.put == nil) && (b.name == "" || !utf8.Valid(b.data))
	b.keys = slices.Grow(b.keys[:0], len(b.records))
	b.found = b.found[:0]
	b.encoded = b.encoded[:0]
	var sink bloomfilter.Sink
	for i := range b.records {
		r := &b.records[i]
		if r.key == nil {
			continue
		}
		if checksUTF8 && !utf8.Valid(r.key) {
			return b.endAt(i, errNotUTF8)
		}
		understood, encoded, err := f.encode(r.key, *b.format.space, &sink)
		if err != nil {
			return b.endAt(i, err)
		}
		if f.put != nil { // it is in the sink, which the next key takes over
			b.encoded = append(b.encoded, encoded...)
			encoded = b.encoded[len(b.encoded)-len(encoded):]
		}
		r.key = understood
		b.keys = append(b.keys, encoded)
		b.found = append(b.found, false)
	}
	return splitErr
}

// endAt drops a bad record and those after it.
func (b *block) endAt(bad int, cause error) error {
	line := b.records[bad].line
	b.records = b.records[:bad]
	return lineError{b.name, line, cause}
}

var errNotUTF8 = errors.New("the text is not UTF-8; save or convert it as UTF-8")

// hashKeys fills in digests from keys.
func (b *block) hashKeys() {
	b.digests = slices.Grow(b.digests[:0], len(b.keys))
	for _, key := range b.keys {
		b.digests = append(b.digests, digestOf(key))
	}
}

// selectLines fills output with any headings, and with each line for which found
// is wanted. A line with no key counts as keyless. It returns how many it chose.
func (b *block) selectLines(wanted, keyless bool) (selected int) {
	b.output = b.output[:0]
	found := b.found
	for i := range b.records {
		r := &b.records[i]
		answer := keyless
		if r.key != nil {
			answer = found[0]
			found = found[1:]
		}
		if r.isHeading {
			b.output = append(b.output, r.text...)
		} else if answer == wanted {
			b.output = append(b.output, r.text...)
			selected++
		}
	}
	return selected
}

// A lineError is about a line of a file, or with no name about an argument.
type lineError struct {
	name  string
	line  int
	cause error
}

func (e lineError) Error() string {
	if e.name == "" {
		return fmt.Sprintf("key argument %d: %v", e.line, e.cause)
	}
	return fmt.Sprintf("%s:%d: %v", e.name, e.line, e.cause)
}

// A keySource calls visit with each key as text. The key is valid only during the call.
type keySource func(visit func(key []byte)) error

// source gives the arguments' keys, and then those of a file if there is one.
func (k *keyFormat) source(c console, args []string, path string) keySource {
	return func(visit func([]byte)) error {
		visitAll := func(b *block) error {
			defer b.release()
			err := b.encodeKeys(utf8Funnel)
			for _, key := range b.keys {
				visit(key)
			}
			return err
		}
		if err := visitAll(k.argumentBlock(args)); err != nil || path == "" {
			return err
		}
		return (&keyReader{keyFormat: k}).readFile(c, path, "reading keys", visitAll)
	}
}

func (r *keyReader) readFile(c console, path, activity string, emit func(*block) error) error {
	in, err := c.open(path, activity)
	if err != nil {
		return err
	}
	defer in.close()
	return r.read(in, emit)
}

// inputPaths returns the files that operands name. None means standard input.
func inputPaths(operands []string) ([]string, error) {
	if len(operands) == 0 {
		return []string{"-"}, nil
	}
	if i := slices.Index(operands, "-"); i >= 0 && slices.Contains(operands[i+1:], "-") {
		return nil, errors.New("standard input is named twice")
	}
	return operands, nil
}
