package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// maxTitleRows may come before a header. Further down, a match is more likely a value.
const maxTitleRows = 100

// separatorOf returns 0 unless a file is named as a table.
func separatorOf(name string) rune {
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")) {
	case ".csv":
		return ','
	case ".tsv":
		return '\t'
	}
	return 0
}

// A table picks the key out of each row of a CSV or TSV file. That is the field
// under -column, the one that -field counts to, or else the only one.
type table struct {
	*keyReader
	fileName string
	splitter fieldSplitter
	line     int    // of the row in hand
	unparsed []byte // a row whose quote is still open

	titles      int
	widestTitle []string // for the error if no row is the header
	printTitles bool

	header     []string
	headerLine int
	keyField   int // from 0
	dataRows   int

	width          int  // the fields in the header, or in the first row
	afterOpenQuote bool // whether the last row had a quote that it did not close
}

func newTable(r *keyReader, name string) *table {
	separator := cmp.Or(r.separator, separatorOf(name), ',')
	return &table{
		keyReader:   r,
		fileName:    name,
		splitter:    fieldSplitter{separator: []byte(string(separator)), oneLine: separator == '\t'},
		line:        1,
		printTitles: r.lastHeader == nil,
		keyField:    max(r.field-1, 0),
	}
}

// parse fills in a block's records. After an error it has those before the bad one.
func (t *table) parse(b *block) error {
	b.isSplit = true
	b.data = slices.Insert(b.data, 0, t.unparsed...)
	b.makeRoomForRecords()
	rest := b.data
	for len(rest) > 0 {
		size, err := t.parseRow(b, rest)
		if err != nil {
			return lineError{t.fileName, t.line, err}
		}
		if size == 0 {
			break
		}
		t.line += bytes.Count(rest[:size], []byte("\n"))
		rest = rest[size:]
	}
	t.unparsed = append(t.unparsed[:0], rest...)
	if len(t.unparsed) > maxKeySize {
		return lineError{t.fileName, t.line, fmt.Errorf("%w, or a quote is never closed", tooLong(maxKeySize))}
	}
	return nil
}

// checkEnd refuses a file that ends too soon.
func (t *table) checkEnd() error {
	if len(t.unparsed) > 0 {
		return lineError{t.fileName, t.line, errors.New("a quote is never closed; if the file is not CSV, use -whole-lines")}
	}
	if t.seeking() && t.titles > 0 {
		return fmt.Errorf("%s: %w", t.fileName, t.noHeader())
	}
	return nil
}

func (t *table) noHeader() error {
	found := t.widestTitle[:min(len(t.widestTitle), 30)]
	return fmt.Errorf("no row has the column %q; the columns found are %.40q, and -separator is %q; for a table with no header, use -field", t.column, found, t.splitter.separator)
}

func (t *table) seeking() bool { return t.column != "" && t.header == nil }

// parseRow adds the record at the start of data, and returns its size. That is 0
// if the row goes on past the end of data.
func (t *table) parseRow(b *block, data []byte) (size int, err error) {
	line, _ := cutLine(data)
	if t.isComment(withoutMark(line)) {
		t.addKeyless(b, line)
		return len(line), nil
	}
	r := t.splitter.split(data)
	if t.splitter.oneLine && r.strayQuote >= 0 && t.width > 1 && bytes.Count(line, []byte(`"`))%2 == 1 {
		r = t.splitAfterOpenQuote(r, data, b.isLast)
	}
	if r.size == 0 {
		return 0, nil
	}
	text := data[:r.size]
	if t.dataRows == 0 && (t.seeking() || !t.passesLines) {
		if err := checkText(withoutEnding(line)); err != nil {
			return 0, err
		}
	}
	if filled(r.fields) == 0 && (len(r.fields) > 1 || t.column != "" || t.isBlank(r.fields[0])) {
		t.addKeyless(b, text)
		return r.size, nil
	}
	if t.column != "" {
		isHeading, err := t.takeHeading(b, text, r.fields)
		if err != nil || isHeading {
			return r.size, err
		}
	}
	key, err := t.keyOf(r, text)
	if err != nil {
		return 0, err
	}
	t.dataRows++
	b.records = append(b.records, record{text: text, key: key, line: t.line})
	return r.size, nil
}

// splitAfterOpenQuote judges a line of TSV that does not close a quote. Most programs
// mean that as text, but a spreadsheet means a cell with a line break. The row is
// taken in that way only if it is then whole, and its later lines are not rows themselves.
func (t *table) splitAfterOpenQuote(oneLine row, data []byte, isLast bool) row {
	isRow := func(line []byte) bool { return bytes.Count(line, t.splitter.separator)+1 >= t.width }
	next, _ := cutLine(data[oneLine.size:])
	if isRow(next) {
		return oneLine
	}
	joined := (&fieldSplitter{separator: t.splitter.separator}).split(data)
	if joined.size == 0 && !isLast {
		return row{} // until more lines come
	}
	if joined.size == 0 || joined.strayQuote >= 0 || len(joined.fields) != t.width {
		return oneLine
	}
	for rest := data[oneLine.size:joined.size]; len(rest) > 0; {
		next, rest = cutLine(rest)
		if isRow(next) {
			return oneLine
		}
	}
	return joined
}

// addKeyless adds a title, a comment or a blank row.
func (t *table) addKeyless(b *block, text []byte) {
	if !t.seeking() || t.printTitles {
		b.records = append(b.records, record{text: text, line: t.line, isHeading: t.seeking()})
	}
}

// keyOf returns nil for a row that has no key.
func (t *table) keyOf(r row, text []byte) ([]byte, error) {
	t.width = cmp.Or(t.width, len(r.fields))
	if err := t.checkQuotes(r, text); err != nil {
		return nil, err
	}
	if err := t.checkSeparator(r, text); err != nil {
		return nil, err
	}
	tooShort := len(r.fields) <= t.keyField
	switch {
	case t.column != "" && (len(r.fields) > t.width || tooShort && !t.passesLines):
		return nil, fmt.Errorf("the row has %d fields and the header has %d; quote any field that has the separator in it, and remove any notes below the table", len(r.fields), t.width)
	case tooShort && !t.passesLines:
		return nil, fmt.Errorf("the row has %d fields, and -field is %d; if it is a comment, add -comment", len(r.fields), t.field)
	case tooShort || t.isBlank(r.fields[t.keyField]):
		return nil, nil
	}
	key := r.fields[t.keyField]
	if t.dataRows == 0 && t.passesLines && !t.anyBytes {
		return key, checkText(key)
	}
	return key, nil
}

// checkQuotes refuses a stray quote that leaves the key's place in doubt.
func (t *table) checkQuotes(r row, text []byte) error {
	if !t.splitter.oneLine {
		if r.strayQuote >= 0 && r.strayQuote <= t.keyField {
			return errors.New("a field has more text after its closing quote; if the file is not CSV, use -whole-lines")
		}
		return nil
	}

	inDoubt := t.afterOpenQuote || r.strayQuote >= 0
	t.afterOpenQuote = r.strayQuote >= 0
	if len(r.fields) != t.width && (inDoubt || len(r.fields) < t.width && bytes.Count(text, t.splitter.separator) >= len(r.fields)) {
		return fmt.Errorf("the row has %d fields for %d, and quotes may have joined or cut it; save the file as CSV, in which quotes have one meaning", len(r.fields), t.width)
	}
	return nil
}

// checkSeparator refuses a row that shows the need of another flag.
func (t *table) checkSeparator(r row, text []byte) error {
	isQuoted := withoutMark(text)[0] == '"'
	switch {
	case t.column != "":
		return nil
	case t.field == 0:
		if len(r.fields) > 1 || t.separator == 0 && bytes.ContainsAny(r.fields[0], ";\t") {
			return errors.New("the row has several fields; choose one with -column NAME or -field N (and -separator if need be), or take it all with -whole-lines")
		}
	case t.dataRows == 0 && t.separator == 0 && len(r.fields) == 1 && !isQuoted && bytes.ContainsAny(r.fields[0], ";\t "):
		return fmt.Errorf("the row has no %q, which is the default between fields; give the right one with -separator, such as ' ' or tab", t.splitter.separator)
	}
	return nil
}

// takeHeading deals with a row that is a header or a title, and reports whether it was.
func (t *table) takeHeading(b *block, text []byte, fields [][]byte) (bool, error) {
	at := slices.IndexFunc(fields, t.isColumnName)
	if at < 0 && !t.seeking() {
		return false, nil
	}
	names := trimmedNames(fields)
	if at < 0 {
		t.titles++
		if filled(fields) > len(t.widestTitle) {
			t.widestTitle = names
		}
		if t.titles > maxTitleRows {
			return true, t.noHeader()
		}
		t.addKeyless(b, text)
		return true, nil
	}
	isHeader, err := t.isHeader(names, at)
	if err != nil || !isHeader {
		return false, err
	}
	if slices.ContainsFunc(fields[at+1:], t.isColumnName) {
		return true, fmt.Errorf("two columns are named %q; rename one", t.column)
	}
	if !slices.EqualFunc(names, t.lastHeader, strings.EqualFold) {
		b.records = append(b.records, record{text: text, line: t.line, isHeading: true})
	}
	t.header = names
	t.lastHeader = names
	t.headerLine = t.line
	t.keyField = at
	t.width = len(names)
	return true, nil
}

// isHeader judges a row that has the column's name in its field at. In a later row,
// that may also be an ordinary value.
func (t *table) isHeader(names []string, at int) (bool, error) {
	if t.seeking() {
		if n, err := strconv.Atoi(names[at]); err == nil && n < 1000 { // but a year is a name
			return false, fmt.Errorf("the cell %q may be a value and not a header; -column takes a name, so to count fields use -field %d", names[at], n)
		}
		return true, nil
	}
	headerNames := len(t.header) - countEqual(t.header, "")
	if t.dataRows == 0 && headerNames == 1 {
		return true, nil // the last one was a title that is just the column's name
	}
	// Files that were joined each have a header, perhaps in another order.
	shared := 0
	for _, name := range names {
		if name != "" && countEqual(t.header, name) > 0 && countEqual(names, name) == 1 {
			shared++
		}
	}
	if shared > 1 && (shared == headerNames || at == t.keyField) {
		return true, nil
	}
	if shared > 1 || at != t.keyField && t.dataRows < maxTitleRows && mayBeTitle(t.header) {
		return false, fmt.Errorf("this row and line %d could both be the header; remove any rows above the header, and give joined files one by one", t.headerLine)
	}
	return false, nil
}

// mayBeTitle is true of a row such as "Sorted by:,Email,".
func mayBeTitle(names []string) bool {
	isLabel := func(name string) bool { return strings.HasSuffix(name, ":") }
	return names[len(names)-1] == "" || slices.ContainsFunc(names, isLabel)
}

func (t *table) isColumnName(field []byte) bool {
	return bytes.EqualFold(bytes.TrimSpace(field), []byte(strings.TrimSpace(t.column)))
}

func trimmedNames(fields [][]byte) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = string(bytes.TrimSpace(field))
	}
	return names
}

func countEqual(names []string, wanted string) (count int) {
	for _, name := range names {
		if strings.EqualFold(name, wanted) {
			count++
		}
	}
	return count
}

// filled counts the fields that are not blank.
func filled(fields [][]byte) (count int) {
	for _, field := range fields {
		if len(bytes.TrimSpace(field)) > 0 {
			count++
		}
	}
	return count
}
