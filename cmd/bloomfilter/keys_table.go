package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// A table picks the key out of each row of a CSV or TSV file. That is the cell under
// -column, the one that -field counts to, or else the only one. For dedupe it can be the row.
type table struct {
	*keyReader
	dialect
	fileName string
	line     int // of the row in hand

	unparsed []byte // a row whose quote is still open
	scanned  int    // how much of it is known to end inside quotes

	header          header
	keyPlace        int // from 0
	width           int // the cells in the header, or in the first row that has a key
	dataRows        int
	afterStrayQuote bool // whether the last row had one
	belowOpenQuote  bool // whether any row has left one open
}

func newTable(r *keyReader, name string) *table {
	t := &table{keyReader: r, fileName: name, line: 1, keyPlace: max(r.field-1, 0)}
	t.header = header{wanted: bytes.TrimSpace([]byte(r.column)), printsTitles: r.lastHeader == nil}
	t.dialect = dialect{string(cmp.Or(r.givenSeparator, separatorOf(name), ','))}
	// Until a header settles it, a quote may open after any separator.
	if r.givenSeparator == 0 && !t.isTSV() && (r.column != "" || r.takesWholeRecords()) {
		t.dialect = dialect{}
	}
	return t
}

// parse fills in a block's records. After an error it has those before the bad one.
func (t *table) parse(b *block) error {
	b.isSplit = true
	if len(t.unparsed) > 0 {
		b.data = append(t.unparsed, b.data...)
	}
	b.makeRoomForRecords(b.data[len(t.unparsed):])
	rest := b.data
	for len(rest) > 0 {
		size := t.rowSize(rest, b.isLast)
		if size == 0 {
			break
		}
		if err := t.parseRow(b, rest[:size]); err != nil {
			return lineError{t.fileName, t.line, err}
		}
		t.line += bytes.Count(rest[:size], []byte("\n"))
		t.scanned = 0
		rest = rest[size:]
	}
	if len(rest) < len(b.data) {
		t.unparsed = bytes.Clone(rest)
	} else { // a long row is not copied again for each block
		t.unparsed, b.data = b.data, nil
	}
	switch {
	case len(t.unparsed) > t.maxLine():
		return lineError{t.fileName, t.line, fmt.Errorf("%w, or a quote is never closed", tooLong(t.maxLine()))}
	case len(t.unparsed) > 0 && b.isLast:
		return lineError{t.fileName, t.line, errors.New("a quote is never closed; if the file is not CSV, use -whole-lines")}
	}
	return nil
}

// rowSize measures the row at the start of data, which is whole lines. It is 0 if the row
// may go on past the end of data.
//
// A line that leaves a quote open goes on to where that closes. But it is a row by itself if
// more text follows the closing quote or, in TSV, if a tab or the end comes before it.
func (t *table) rowSize(data []byte, isLast bool) int {
	first, _ := cutLine(data)
	if t.scanned == 0 {
		content := contentOf(first)
		if t.isComment(content) || !t.leavesQuoteOpen(content) || t.isTSV() && t.width == 1 {
			return len(first)
		}
		t.scanned = len(first)
	}
	for line := range bytes.Lines(data[t.scanned:]) {
		t.scanned += len(line)
		end, rest := t.cutQuoted(withoutEnding(line))
		switch {
		case end.quoting == closedEarly || t.isTSV() && bytes.IndexByte(end.text, '\t') >= 0:
			return len(first)
		case end.quoting == quoted && !t.leavesQuoteOpen(rest):
			return t.scanned
		}
	}
	if t.isTSV() && isLast {
		return len(first)
	}
	return 0
}

// parseRow adds a row's record.
func (t *table) parseRow(b *block, text []byte) error {
	content := contentOf(text)
	if len(content) > t.maxLine() {
		return tooLong(t.maxLine())
	}
	if t.isComment(content) {
		t.noteComment(content)
		t.addKeyless(b, text)
		return nil
	}
	r := t.scan(content)
	b.hasRows = b.hasRows || r.isFilled
	if t.column != "" && (t.mayStillFindHeader() || r.hasColumnName) {
		isHeading, err := t.takeHeading(b, text)
		if err != nil || isHeading {
			return err
		}
	}
	key, err := t.keyOf(r, content)
	if err != nil {
		return err
	}
	b.sawKeyPlace = b.sawKeyPlace || r.cells > t.keyPlace && r.isFilled
	b.records = append(b.records, record{text: text, key: key, line: t.line})
	return nil
}

// A row is what the rules need to know of a row's cells.
type row struct {
	cells         int
	key           cell
	isFilled      bool // whether any cell has more than white space
	hasColumnName bool
	hasStrayQuote bool
	hasBareCR     bool

	// These are about the cells up to the key, which decide its place.
	strayQuoteToKey bool
	semicolonToKey  bool // or a tab, outside quotes
}

func (t *table) scan(content []byte) (r row) {
	mayHaveCR := !t.passesLines && bytes.IndexByte(content, '\r') >= 0
	checksSeparator := t.givenSeparator == 0 && t.column == "" && hasSemicolonOrTab(content)
	for c := range t.cells(content) {
		if r.cells == t.keyPlace {
			r.key = c
		}
		if r.cells <= t.keyPlace {
			r.strayQuoteToKey = r.strayQuoteToKey || c.hasStrayQuote()
			r.semicolonToKey = r.semicolonToKey || checksSeparator && c.quoting != quoted && hasSemicolonOrTab(c.text)
		}
		r.isFilled = r.isFilled || len(bytes.TrimSpace(c.text)) > 0
		r.hasColumnName = r.hasColumnName || t.column != "" && t.isColumnName(c)
		r.hasStrayQuote = r.hasStrayQuote || c.hasStrayQuote()
		r.hasBareCR = r.hasBareCR || mayHaveCR && c.quoting != quoted && bytes.IndexByte(c.text, '\r') >= 0
		r.cells++
	}
	return r
}

func hasSemicolonOrTab(text []byte) bool {
	return bytes.IndexByte(text, ';') >= 0 || bytes.IndexByte(text, '\t') >= 0
}

// keyOf returns nil for a row that has no key.
func (t *table) keyOf(r row, content []byte) ([]byte, error) {
	if t.isBlank(content) || !r.isFilled && r.cells > 1 && !t.takesWholeRecords() {
		return nil, nil
	}
	if r.cells > t.keyPlace {
		t.width = cmp.Or(t.width, r.cells)
	}
	t.dataRows++
	if err := t.checkTSVQuotes(r, content); err != nil {
		return nil, err
	}
	if t.takesWholeRecords() {
		return withPlainBreaks(content), nil
	}
	if err := cmp.Or(t.checkCells(r, content), t.checkWidth(r)); err != nil {
		return nil, err
	}
	key := r.key.value()
	if t.isBlank(key) {
		return nil, nil
	}
	return key, t.checkKey(key)
}

// checkTSVQuotes refuses a row of the wrong width if quotes could be the cause.
func (t *table) checkTSVQuotes(r row, content []byte) error {
	if !t.isTSV() {
		return nil
	}
	spansLines := bytes.IndexByte(content, '\n') >= 0
	inDoubt := t.afterStrayQuote || r.hasStrayQuote || spansLines || bytes.Count(content, []byte("\t")) >= r.cells
	t.afterStrayQuote = r.hasStrayQuote
	// In one column, a cell's later lines look like rows.
	mayCloseCell := t.width == 1 && (spansLines || t.belowOpenQuote && closingQuote(content) == len(content)-1)
	t.belowOpenQuote = t.belowOpenQuote || r.key.quoting == leftOpen
	if mayCloseCell {
		return errors.New("the row may end a cell that a quote above it began; save the file as CSV, in which quotes have one meaning, or use -whole-lines")
	}
	if inDoubt && r.cells != t.width {
		return fmt.Errorf("the row has %d fields, and quotes may have joined or cut it; save the file as CSV, in which quotes have one meaning", r.cells)
	}
	return nil
}

// checkCells refuses a row that seems to be in another dialect.
func (t *table) checkCells(r row, content []byte) error {
	isOneBareCell := r.cells == 1 && content[0] != '"'
	switch {
	case r.hasBareCR:
		return errCarriageReturn
	case r.strayQuoteToKey && !t.isTSV():
		return errors.New("a field has more text after its closing quote; check -separator or, if the file is not CSV, use -whole-lines")
	case !t.namesAPart() && (r.cells > 1 || r.semicolonToKey):
		return errors.New("the row has several fields; choose one with -column NAME or -field N (and -separator if need be), or take it all with -whole-lines")
	case r.semicolonToKey && (!t.isTSV() || r.cells == 1):
		return fmt.Errorf("the row has a semicolon or a tab, so its separator may not be %q; say which it is with -separator", t.separator)
	case isOneBareCell && t.column == "" && bytes.IndexByte(bytes.TrimSpace(content), '\t') >= 0:
		return fmt.Errorf("the row has a tab and no %q; correct -separator, or use -whole-lines", t.separator)
	case isOneBareCell && t.width > 1 && slices.ContainsFunc(content, isUsualSeparator):
		return fmt.Errorf("the row has another separator than the %q above it; give joined files one by one", t.separator)
	}
	return nil
}

// checkWidth refuses a row whose key may have been pushed out of its place. Under a header,
// a row may lack its last cells. Where lines are printed, it may be too short to have a key.
func (t *table) checkWidth(r row) error {
	tooShort := r.cells <= t.keyPlace
	switch {
	case t.header.mayBeComment() && r.cells == t.width-1:
		return fmt.Errorf("the header has one field more than the row, and its first may be only a label; use -comment '#' -field %d in place of -column", t.keyPlace)
	case tooShort && t.passesLines:
	case t.column != "" && (r.cells > t.width || tooShort):
		return fmt.Errorf("the row has %d fields and the header has %d; quote any field that has the separator in it, and remove any notes below the table", r.cells, t.width)
	case tooShort:
		return fmt.Errorf("the row has %d fields, and -field is %d; check -separator or, if it is a comment, add -comment", r.cells, t.field)
	case t.column == "" && r.cells != t.width:
		return fmt.Errorf("the row has %d fields and those above have %d; quote any field that has the separator in it, and remove any title", r.cells, t.width)
	}
	return nil
}
