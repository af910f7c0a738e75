package main

import (
	"fmt"
	"slices"
)

// A holdback keeps a file's first lines until its column or field has been seen. If that
// never comes, the flag is wrong, and those lines were checked against nothing.
type holdback struct {
	*keyFormat
	emit   func(*block) error
	isOver bool

	text    []byte
	hasRows bool // whether it has more than comments and blank lines
}

// splitUntilOver splits a block that is no table's, as a worker otherwise would.
func (h *holdback) splitUntilOver(b *block) error {
	if h.isOver {
		return nil
	}
	return b.split()
}

func (h *holdback) pass(b *block, parseErr error) error {
	if h.isOver {
		return h.emit(b)
	}
	if !b.sawKeyPlace {
		h.hasRows = h.hasRows || b.hasRows
		for _, r := range b.records {
			h.text = append(h.text, r.text...)
		}
		b.records = b.records[:0]
	}
	h.isOver = b.sawKeyPlace || b.isLast && !h.hasRows && parseErr == nil
	if !h.isOver {
		defer b.release()
		if len(h.text) > maxPassedLine {
			return lineError{b.name, b.firstLine, fmt.Errorf("after %d bytes, no row has had the column or field", maxPassedLine)}
		}
		return nil
	}
	if len(h.text) > 0 {
		b.records = slices.Insert(b.records, 0, record{text: h.text, isHeading: h.column != ""})
	}
	return h.emit(b)
}

func (h *holdback) noField() error {
	return fmt.Errorf("no row has %d fields; check -field and -separator", h.field)
}
