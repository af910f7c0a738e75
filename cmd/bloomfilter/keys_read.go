package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A keyReader reads files one after another.
type keyReader struct {
	*keyFormat
	lastHeader []string // of the tables so far, so that a repeated one is printed once
}

// read hands each block to emit before it waits for more input.
func (r *keyReader) read(in *input, emit func(*block) error) error {
	if err := r.check(in.name); err != nil {
		return err
	}
	held := holdback{keyFormat: r.keyFormat, emit: emit, isOver: !r.namesAPart()}
	parse := held.splitUntilOver
	var t *table
	if r.isTable(in.name) {
		t = newTable(r, in.name)
		parse = t.parse
	}
	err := r.readLines(in, func(b *block) error {
		parseErr := parse(b)
		return cmp.Or(held.pass(b, parseErr), parseErr) // the rows before a bad one still count
	})
	if err != nil || held.isOver {
		return err
	}
	if r.column != "" {
		return fmt.Errorf("%s: %w", in.name, t.noHeader())
	}
	return fmt.Errorf("%s: %w", in.name, held.noField())
}

// readLines cuts the input into blocks of whole lines.
func (k *keyFormat) readLines(in *input, emit func(*block) error) error {
	b := k.newBlock(in, 1)
	for {
		start := len(b.data)
		b.data = slices.Grow(b.data, 1)
		n, err := in.Read(b.data[start:min(cap(b.data), start+blockSize)])
		b.data = b.data[:start+n]
		if err == io.EOF {
			b.isLast = true
			return emitText(b, emit)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		lastNewline := bytes.LastIndexByte(b.data[start:], '\n')
		if lastNewline < 0 {
			if len(b.data) > k.maxLine()+len(byteOrderMark+"\r") {
				return lineError{in.name, b.firstLine, cmp.Or(checkLineForm(b.data, b.firstLine), tooLong(k.maxLine()))}
			}
			continue
		}
		end := start + lastNewline + 1
		next := k.newBlock(in, b.firstLine+bytes.Count(b.data, []byte("\n")))
		next.data = append(next.data, b.data[end:]...)
		b.data = b.data[:end]
		if err := emitText(b, emit); err != nil {
			return err
		}
		b = next
	}
}

// emitText emits a block as far as the first line that checkLineForm refuses.
func emitText(b *block, emit func(*block) error) error {
	needsChecks := b.firstLine == 1 || b.isLast || bytes.IndexByte(b.data, 0) >= 0
	if !needsChecks {
		return emit(b)
	}
	number, size := b.firstLine, 0
	for line := range bytes.Lines(b.data) {
		if cause := checkLineForm(line, number); cause != nil {
			err := lineError{b.name, number, cause}
			b.data = b.data[:size]
			b.isLast = false
			return cmp.Or(emit(b), error(err))
		}
		number++
		size += len(line)
	}
	return emit(b)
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
