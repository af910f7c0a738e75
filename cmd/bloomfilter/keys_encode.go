package main

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/bloomfilter/bloomfilter"
)

// encodeKeys fills in keys. After an error the block has the records before the bad one.
func (b *block) encodeKeys(f *funnel) error {
	splitErr := b.split()
	checksUTF8 := !(b.format.anyBytes && f.put == nil) && (b.name == "" || !utf8.Valid(b.data))
	b.keys = slices.Grow(b.keys[:0], len(b.records))
	b.found = b.found[:0]
	b.encoded = b.encoded[:0]
	dashIsNoKey := b.format.passesLines && !f.isText && f.name != "hex" // as a log writes a missing number
	var sink bloomfilter.Sink
	for i := range b.records {
		r := &b.records[i]
		if r.key == nil {
			continue
		}
		if dashIsNoKey && string(bytes.TrimSpace(r.key)) == "-" {
			r.key = nil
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
