//go:build go1.22
// +build go1.22

package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"
)

const (
	maxLineSize = 1 << 20 // without the line's ending
	blockSize   = 128 << 10
	mark        = "\ufeff"
)

var errTooLong = fmt.Errorf("the line is longer than %d bytes", maxLineSize)

// A keyFormat reads key files as its flags say.
type keyFormat struct {
	space      *spaceRule
	column     string
	separator  rune // 0 to go by the file's name
	wholeLines bool
}

func keyFlags(flags *flag.FlagSet) *keyFormat {
	k := &keyFormat{space: choiceFlag(flags, "space", "the `rule` for white space around a text key", []spaceRule{refuseSpace, trimSpace, keepSpace})}
	flags.StringVar(&k.column, "column", "", "take keys from the CSV column with this `name`, in any letter case")
	flags.BoolVar(&k.wholeLines, "whole-lines", false, "take each line of a .csv or .tsv file for one key")
	flags.Func("separator", "the `character` between CSV fields, or tab (default: a comma, or a tab for .tsv)", func(text string) error {
		if text == "tab" || text == `\t` {
			text = "\t"
		}
		if k.separator, _ = utf8.DecodeRuneInString(text); string(k.separator) != text || bytes.ContainsRune([]byte("\x00\"\r\n\ufffd"), k.separator) {
			return errors.New("use one character, such as ';', or tab")
		}
		return nil
	})
	return k
}

// A block is some of a file's keys, as typed.
type block struct {
	name  string
	space spaceRule
	data  []byte
	line  int    // at which data starts, if it is lines
	cells []cell // if it is not
}

// A cell is a key from a CSV file.
type cell struct{ end, line int }

var blocks = sync.Pool{New: func() any { return &block{data: make([]byte, 0, blockSize)} }}

func (k *keyFormat) newBlock(in *input, line int) *block {
	b := blocks.Get().(*block)
	*b = block{in.name, *k.space, b.data[:0], line, b.cells[:0]}
	return b
}

// read hands each block to emit before it waits for more input.
func (k *keyFormat) read(in *input, emit func(*block) error) error {
	if k.wholeLines && k.column != "" {
		return errors.New("give -column or -whole-lines, not both")
	} else if !k.wholeLines && (k.column != "" || k.separator != 0 || separatorOf(in.name) != 0) {
		return k.readTable(in, emit)
	}
	for b := k.newBlock(in, 1); ; {
		start := len(b.data)
		if start == cap(b.data) {
			b.data = append(b.data, 0)[:start]
		}
		n, err := in.Read(b.data[start:cap(b.data)])
		b.data = b.data[:start+n]
		if err == io.EOF {
			return emit(b)
		} else if err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		if end := start + bytes.LastIndexByte(b.data[start:], '\n') + 1; end > start {
			next := k.newBlock(in, b.line+bytes.Count(b.data, []byte("\n")))
			b.data, next.data = b.data[:end], append(next.data, b.data[end:]...)
			if err := emit(b); err != nil {
				return err
			}
			b = next
		} else if len(b.data) > maxLineSize+len(mark+"\r") {
			return lineError{in.name, b.line, errTooLong}
		}
	}
}

// each calls visit with each key that is not blank, which is valid only during
// the call. That uses up the block.
func (b *block) each(visit func(key []byte) error) (err error) {
	defer blocks.Put(b)
	start := 0
	for _, c := range b.cells {
		if key := b.data[start:c.end]; !b.blank(key) {
			if err := visit(key); err != nil {
				return lineError{b.name, c.line, err}
			}
		}
		start = c.end
	}
	rest := b.data[start:]
	hasNUL, hasCR := bytes.IndexByte(rest, 0) >= 0, bytes.IndexByte(rest, '\r') >= 0
	for line := b.line; len(rest) > 0; line++ {
		key := rest
		if end := bytes.IndexByte(rest, '\n'); end >= 0 {
			key, rest = rest[:end], rest[end+1:]
		} else {
			rest = nil
		}
		if hasCR {
			key = bytes.TrimSuffix(key, []byte("\r"))
		}
		// Files that were joined have a byte-order mark on later lines too.
		if len(key) >= len(mark) && string(key[:len(mark)]) == mark {
			key = key[len(mark):]
		}
		if b.blank(key) {
			continue
		}
		if hasNUL || hasCR || len(key) > maxLineSize {
			err = checkLine(key)
		}
		if err == nil {
			err = visit(key)
		}
		if err != nil {
			return lineError{b.name, line, err}
		}
	}
	return nil
}

// blank counts white space as nothing, unless it is to be kept.
func (b *block) blank(key []byte) bool {
	return len(key) == 0 || !printable(key[0]) && b.space != keepSpace && len(bytes.TrimSpace(key)) == 0
}

// printable is a quick way to see that a byte is no part of white space.
func printable(b byte) bool { return b > ' ' && b < utf8.RuneSelf }

// checkLine refuses what may be valid UTF-8 but shows that a file is not lines of it.
func checkLine(line []byte) error {
	switch {
	case len(line) > maxLineSize:
		return errTooLong
	case bytes.IndexByte(line, 0) >= 0:
		return errors.New("the line has a NUL byte, as UTF-16 text and binary files do; save it as UTF-8, or use -funnel hex for binary keys")
	case bytes.IndexByte(line, '\r') >= 0:
		return errors.New("the line has a carriage return inside it; end lines with LF or CRLF")
	}
	return nil
}

type lineError struct {
	name string
	line int
	error
}

func (e lineError) Error() string { return fmt.Sprintf("%s:%d: %v", e.name, e.line, e.error) }

// A keySource calls visit with each key as typed, and adds the key's place to any error.
type keySource func(visit func(key []byte) error) error

// source gives the arguments' keys, and then those of a file if there is one.
func (k *keyFormat) source(c console, args []string, path string) keySource {
	return func(visit func([]byte) error) error {
		for i, arg := range args {
			if err := visit([]byte(arg)); err != nil {
				return fmt.Errorf("key argument %d: %w", i+1, err)
			}
		}
		if path == "" {
			return nil
		}
		in, err := c.open(path, "reading keys")
		if err != nil {
			return err
		}
		defer in.close()
		return k.read(in, func(b *block) error { return b.each(visit) })
	}
}
