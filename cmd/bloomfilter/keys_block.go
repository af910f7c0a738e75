package main

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/bloomfilter/bloomfilter"
)

const blockSize = 128 << 10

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
	isSplit     bool
	records     []record
	hasRows     bool // whether it has more than comments and blank lines
	sawKeyPlace bool // whether it has the header with the column, or a row with the field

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
	b.hasRows = false
	b.sawKeyPlace = false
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
func (b *block) makeRoomForRecords(text []byte) {
	lines := bytes.Count(text, []byte("\n")) + 1
	b.records = slices.Grow(b.records, lines)
}

func (k *keyFormat) argumentBlock(args []string) *block {
	b := &block{format: k, isSplit: true}
	for i, arg := range args {
		b.records = append(b.records, record{key: append([]byte{}, arg...), line: i + 1})
	}
	return b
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

func (b *block) countKeys() (count int64) {
	for i := range b.records {
		if b.records[i].key != nil {
			count++
		}
	}
	return count
}
