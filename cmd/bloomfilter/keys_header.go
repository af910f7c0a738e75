package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// This file finds the header of a table, for -column.

// maxTitleRows may come before a header. Further down, a match is more likely a value.
const maxTitleRows = 100

type header struct {
	wanted []byte   // the column's name
	names  []string // nil until it is found
	line   int

	titles       int
	printsTitles bool

	// These are for the error if no row is the header.
	widestTitle []string
	inComment   reading // a comment that has the column's name
	commentLine int
	rowWidth    int // of the row below that comment
}

// mayBeComment is true of a header such as "#Fields: date address", which a log may have.
func (h *header) mayBeComment() bool { return len(h.names) > 0 && strings.HasPrefix(h.names[0], "#") }

func (t *table) isSeekingHeader() bool { return t.column != "" && t.header.names == nil }

// mayStillFindHeader is also true just after a row that has only the column's name, which may be a title.
func (t *table) mayStillFindHeader() bool {
	return t.isSeekingHeader() || t.dataRows == 0 && countNames(t.header.names) == 1
}

// addKeyless adds a title or a comment.
func (t *table) addKeyless(b *block, text []byte) {
	if !t.isSeekingHeader() || t.header.printsTitles {
		b.records = append(b.records, record{text: text, line: t.line, isHeading: t.isSeekingHeader()})
	}
}

// A reading is a row's cells under one separator.
type reading struct {
	dialect
	names []string
	at    int // of the column's name, or -1
}

// read returns the reading that has the column's name, or else the widest. It tries each usual
// separator, unless one was given or is settled. A row over the limit for a key is no header.
func (t *table) read(content []byte) reading {
	separators := []string{t.separator}
	if t.givenSeparator == 0 && t.mayStillFindHeader() {
		separators = []string{string(cmp.Or(separatorOf(t.fileName), ',')), ",", ";", "\t"}
	}
	best := reading{at: -1}
	if len(content) > maxKeySize {
		return best
	}
	for _, separator := range separators {
		r := reading{dialect: dialect{separator}, at: -1}
		for c := range r.cells(content) {
			if r.at < 0 && t.isColumnName(c) {
				r.at = len(r.names)
			}
			r.names = append(r.names, string(bytes.TrimSpace(c.value())))
		}
		if r.at >= 0 {
			return r
		}
		if len(r.names) > len(best.names) {
			best = r
		}
	}
	return best
}

func (t *table) isColumnName(c cell) bool {
	return bytes.EqualFold(bytes.TrimSpace(c.value()), t.header.wanted)
}

// takeHeading deals with a row that is a header or a title, and reports whether it was.
func (t *table) takeHeading(b *block, text []byte) (bool, error) {
	r := t.read(contentOf(text))
	if r.at < 0 && t.isSeekingHeader() {
		return true, t.takeTitle(b, text, r)
	}
	if r.at < 0 {
		return false, nil
	}
	isHeader, err := t.isHeader(r)
	if err != nil || !isHeader {
		return false, err
	}
	if countEqual(r.names, r.names[r.at]) > 1 {
		return true, fmt.Errorf("two columns are named %q; rename one", t.column)
	}
	if !slices.EqualFunc(r.names, t.lastHeader, strings.EqualFold) {
		b.records = append(b.records, record{text: text, line: t.line, isHeading: true})
	}
	b.sawKeyPlace = true
	t.lastHeader = r.names
	t.header.names = r.names
	t.header.line = t.line
	t.dialect = r.dialect
	t.keyPlace = r.at
	t.width = len(r.names)
	return true, nil
}

func (t *table) takeTitle(b *block, text []byte, r reading) error {
	if err := checkText(contentOf(text)); err != nil {
		return err
	}
	if countNames(r.names) > 0 {
		t.header.titles++
		t.header.rowWidth = cmp.Or(t.header.rowWidth, len(r.names))
	}
	if countNames(r.names) > countNames(t.header.widestTitle) {
		t.header.widestTitle = r.names
	}
	if t.header.titles > maxTitleRows {
		return t.noHeader()
	}
	t.addKeyless(b, text)
	return nil
}

// isHeader judges a row that has the column's name. In a later row, that may also be an ordinary value.
func (t *table) isHeader(r reading) (bool, error) {
	name := r.names[r.at]
	if t.isSeekingHeader() {
		if n, err := strconv.Atoi(name); err == nil && n < 1000 { // but a year is a name
			return false, fmt.Errorf("the cell %q may be a value and not a header; -column takes a name, so to count fields use -field %d", name, n)
		}
		return true, nil
	}
	if t.mayStillFindHeader() {
		return countNames(r.names) > 1, nil
	}
	// Files that were joined each have a header, perhaps in another order.
	shared := countShared(r.names, t.header.names)
	if shared > 1 && (shared == countNames(t.header.names) || r.at == t.keyPlace) {
		return true, nil
	}
	belowATitle := t.dataRows < maxTitleRows && mayBeTitle(t.header.names)
	if shared > 1 || r.at != t.keyPlace && (len(r.names) == 1 || belowATitle) {
		return false, fmt.Errorf("this row and line %d could both be the header; remove any rows above the header, and give joined files one by one", t.header.line)
	}
	return false, nil
}

// noteComment remembers a comment that would have been the header.
func (t *table) noteComment(line []byte) {
	if !t.isSeekingHeader() {
		return
	}
	if r := t.read(line[len(t.comment):]); r.at >= 0 {
		t.header.inComment = r
		t.header.commentLine = t.line
		t.header.rowWidth = 0
	}
}

func asFlagValue(separator string) string {
	if separator == "\t" {
		return "tab"
	}
	return "'" + separator + "'"
}

func (t *table) noHeader() error {
	if comment := t.header.inComment; comment.names != nil {
		field := comment.at + 1
		if len(comment.names) == t.header.rowWidth+1 && field > 1 { // it starts with a label, such as "Fields:"
			field--
		}
		return fmt.Errorf("the name %q is in the comment on line %d, which is no header; use -field %d -separator %s in place of -column",
			t.column, t.header.commentLine, field, asFlagValue(comment.separator))
	}
	found := t.header.widestTitle[:min(len(t.header.widestTitle), 30)]
	return fmt.Errorf("no row has the column %q; the columns found are %.40q; check the name and -separator or, for a table with no header, use -field", t.column, found)
}

// mayBeTitle is true of a row such as "Sorted by:,Email,".
func mayBeTitle(names []string) bool {
	isLabel := func(name string) bool { return strings.HasSuffix(name, ":") }
	return names[len(names)-1] == "" || slices.ContainsFunc(names, isLabel)
}

// countNames counts the cells that are not empty.
func countNames(names []string) int { return len(names) - countEqual(names, "") }

func countEqual(names []string, wanted string) (count int) {
	for _, name := range names {
		if strings.EqualFold(name, wanted) {
			count++
		}
	}
	return count
}

// countShared counts the header's names that a row has exactly once.
func countShared(row, header []string) (count int) {
	inRow := map[string]int{}
	for _, name := range row {
		inRow[strings.ToLower(name)]++
	}
	for _, name := range header {
		name = strings.ToLower(name)
		if name != "" && inRow[name] == 1 {
			count++
		}
		delete(inRow, name)
	}
	return count
}
