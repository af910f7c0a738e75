package main

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// isUsualSeparator is true of those that a table may turn out to have.
func isUsualSeparator(b byte) bool { return b == ',' || b == ';' || b == '\t' }

// A dialect cuts rows of CSV or TSV into cells.
//
// encoding/csv cannot do this job. It either refuses a quote inside a cell, as in
// 12" vinyl, or lets a stray one swallow the rows that follow.
type dialect struct {
	separator string // "" for any usual separator
}

// isTSV is true where most programs mean a quote as text, and only spreadsheets do not.
func (d dialect) isTSV() bool { return d.separator == "\t" }

// findSeparator returns where the first separator starts and ends, or -1.
func (d dialect) findSeparator(text []byte) (start, end int) {
	switch len(d.separator) {
	case 0:
		start = slices.IndexFunc(text, isUsualSeparator)
	case 1:
		start = bytes.IndexByte(text, d.separator[0])
	default:
		start = bytes.Index(text, []byte(d.separator))
	}
	return start, start + max(1, len(d.separator))
}

// trimPadding drops the spaces that may stand before and after a cell's quotes.
func (d dialect) trimPadding(text []byte) []byte {
	for len(text) > 0 && text[0] == ' ' && d.separator != " " {
		text = text[1:]
	}
	return text
}

// A quoting says how a cell uses quotes.
type quoting uint8

const (
	unquoted    quoting = iota
	quoted              // and its text is what is between them
	leftOpen            // a quote opens it, and none closes it
	closedEarly         // more text follows the closing quote
)

// A cell with a stray quote is taken as it stands, up to the next separator.
type cell struct {
	text    []byte
	quoting quoting
}

func (c cell) hasStrayQuote() bool { return c.quoting >= leftOpen }

// value undoes the doubling of quotes, and makes a line break the same on every system.
func (c cell) value() []byte {
	if c.quoting != quoted {
		return c.text
	}
	if bytes.IndexByte(c.text, '"') < 0 {
		return withPlainBreaks(c.text)
	}
	return withPlainBreaks(bytes.ReplaceAll(c.text, []byte(`""`), []byte(`"`)))
}

func withPlainBreaks(text []byte) []byte {
	if bytes.IndexByte(text, '\n') < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}

// cells goes through a row that has no line ending. It keeps none, so a row of any
// width takes no memory.
func (d dialect) cells(row []byte) iter.Seq[cell] {
	return func(yield func(cell) bool) {
		for rest := row; ; {
			var c cell
			c, rest = d.cutCell(rest)
			if !yield(c) || rest == nil {
				return
			}
		}
	}
}

// cutCell returns the first cell, and what follows its separator. That is nil after the last cell.
func (d dialect) cutCell(row []byte) (c cell, rest []byte) {
	if text := d.trimPadding(row); len(text) > 0 && text[0] == '"' {
		c, rest = d.cutQuoted(text[1:])
		if c.quoting == quoted {
			return c, rest
		}
	}
	start, end := d.findSeparator(row)
	if start < 0 {
		return cell{row, c.quoting}, nil
	}
	return cell{row[:start], c.quoting}, row[end:]
}

// cutQuoted is cutCell for text that starts inside a cell's quotes.
func (d dialect) cutQuoted(inside []byte) (c cell, rest []byte) {
	closing := closingQuote(inside)
	if closing < 0 {
		return cell{inside, leftOpen}, nil
	}
	c = cell{inside[:closing], quoted}
	after := d.trimPadding(inside[closing+1:])
	if len(after) == 0 {
		return c, nil
	}
	start, end := d.findSeparator(after[:min(len(after), utf8.UTFMax)])
	if start != 0 {
		return cell{quoting: closedEarly}, nil
	}
	return c, after[end:]
}

// closingQuote finds the first quote that is not doubled, or returns -1.
func closingQuote(text []byte) int {
	for from := 0; ; from++ {
		i := bytes.IndexByte(text[from:], '"')
		if i < 0 {
			return -1
		}
		from += i + 1
		if from == len(text) || text[from] != '"' {
			return from - 1
		}
	}
}

// leavesQuoteOpen reports whether some cells end inside quotes, so that their row may go on.
// In TSV, that can only be so of the last one.
func (d dialect) leavesQuoteOpen(cells []byte) bool {
	if bytes.IndexByte(cells, '"') < 0 || d.lastQuoteCanOnlyClose(cells) {
		return false
	}
	isOpen := false
	for c := range d.cells(cells) {
		isOpen = c.quoting == leftOpen
		if isOpen && !d.isTSV() {
			break
		}
	}
	return isOpen
}

// lastQuoteCanOnlyClose is true if that quote follows ordinary text. It spares the usual row a second scan.
func (d dialect) lastQuoteCanOnlyClose(cells []byte) bool {
	last := bytes.LastIndexByte(cells, '"')
	if last < 1 {
		return false
	}
	before := cells[last-1]
	mayBeSeparator := isUsualSeparator(before) || strings.IndexByte(d.separator, before) >= 0
	return before != '"' && before != ' ' && !mayBeSeparator
}
