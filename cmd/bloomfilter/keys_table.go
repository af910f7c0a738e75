//go:build go1.22
// +build go1.22

package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// maxTitleRows may come before a header. Further down, a match is more likely a value.
const maxTitleRows = 100

// separatorOf returns 0 unless a file is named as a table.
func separatorOf(name string) rune {
	return map[string]rune{".csv": ',', ".tsv": '\t'}[filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))]
}

func (k *keyFormat) readTable(in *input, emit func(*block) error) error {
	if marked, err := in.startsWith(mark); err != nil {
		return fmt.Errorf("%s: %w", in.name, err)
	} else if marked {
		in.Discard(len(mark))
	}
	b, t := k.newBlock(in, 0), table{name: strings.TrimSpace(k.column), guessed: k.separator == 0}
	var unparsed int
	var stopped error
	rows := csv.NewReader(readerFunc(func(data []byte) (n int, err error) {
		// A long file goes in large blocks, and a slow pipe as it comes.
		if len(b.cells) > 0 && (len(b.data) > blockSize/2 || in.regular == nil) {
			stopped, b = emit(b), k.newBlock(in, 0)
		}
		if unparsed > maxLineSize+len(data) {
			stopped = cmp.Or[error](stopped, lineError{in.name, t.line + 1, fmt.Errorf("%w, or a quote is never closed", errTooLong)})
		}
		if stopped != nil {
			return 0, stopped
		}
		n, err = in.Read(data)
		unparsed += n
		return n, err
	}))
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = cmp.Or(k.separator, separatorOf(in.name), ','), -1, true
	for {
		rows.LazyQuotes = t.seeking() // a title can have quotes of its own
		row, err := rows.Read()
		var malformed *csv.ParseError
		switch unparsed = 0; {
		case stopped != nil:
			return stopped
		case t.seeking() && (err == io.EOF && t.titles > 0 || t.titles > maxTitleRows):
			return fmt.Errorf("%s: no row has the column %q; the columns found are %.40q, and -separator is %q", in.name, t.name, t.widest[:min(len(t.widest), 30)], rows.Comma)
		case err == io.EOF:
			return emit(b)
		case errors.As(err, &malformed):
			return lineError{in.name, malformed.StartLine, fmt.Errorf("%w; if the file is not CSV, use -whole-lines", malformed.Err)}
		case err != nil:
			return fmt.Errorf("%s: %w", in.name, err)
		}
		t.line, _ = rows.FieldPos(0)
		row[0] = strings.TrimPrefix(row[0], mark)
		key, err := t.keyOf(row)
		if err != nil {
			return lineError{in.name, t.line, err}
		}
		b.data = append(b.data, key...)
		b.cells = append(b.cells, cell{len(b.data), t.line})
	}
}

// A table picks the key out of each row of a CSV file.
type table struct {
	name    string // of the column; empty if there must be only one
	guessed bool   // whether the separator is the default
	line    int

	titles int
	widest []string // of those, for the error if none is the header

	header []string
	column int
	keys   int
}

func (t *table) seeking() bool { return t.name != "" && t.header == nil }

func (t *table) isName(text string) bool { return strings.EqualFold(strings.TrimSpace(text), t.name) }

func filled(row []string) (count int) {
	for _, text := range row {
		if strings.TrimSpace(text) != "" {
			count++
		}
	}
	return count
}

// keyOf returns "" for a row that has no key.
func (t *table) keyOf(row []string) (string, error) {
	if t.keys == 0 {
		if err := checkLine([]byte(strings.Join(row, ","))); err != nil {
			return "", err
		}
	}
	switch {
	case len(row) > 1 && filled(row) == 0:
		return "", nil
	case t.name == "":
		if len(row) > 1 || t.guessed && strings.ContainsAny(row[0], ";\t") {
			return "", errors.New("the row has several fields; choose one with -column NAME (and -separator if need be), or take it all with -whole-lines")
		}
	case filled(row) == 0 || t.keys > 0 && len(t.header) > 1 && slices.Equal(row, t.header): // from files that were joined
		return "", nil
	// A title can be just the column's name, so the next row may be the header after all.
	case t.keys == 0 && filled(t.header) <= 1 && slices.ContainsFunc(row, t.isName):
		t.header, t.column = slices.Clone(row), slices.IndexFunc(row, t.isName)
		if slices.ContainsFunc(row[t.column+1:], t.isName) {
			return "", fmt.Errorf("two columns are named %q; rename one", t.name)
		}
		return "", nil
	case t.seeking():
		if t.titles++; filled(row) > filled(t.widest) {
			t.widest = slices.Clone(row)
		}
		return "", nil
	case len(row) <= t.column || filled(row[min(len(row), len(t.header)):]) > 0:
		return "", fmt.Errorf("the row has %d fields and the header has %d; quote any field that has the separator in it, and remove any notes below the table", len(row), len(t.header))
	}
	t.keys++
	return row[t.column], nil
}
