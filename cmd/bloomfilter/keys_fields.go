package main

import (
	"bytes"
	"unicode/utf8"
)

// A fieldSplitter cuts rows of CSV or TSV into fields.
//
// encoding/csv cannot do this job. It either refuses a quote inside a field, as in
// 12" vinyl, or lets a stray one swallow the rows that follow.
type fieldSplitter struct {
	separator []byte

	// With oneLine, a quote that its line does not close is text.
	oneLine bool

	fields [][]byte
}

// A row is valid until its splitter is next used.
type row struct {
	size   int // bytes, with the line ending; 0 if a quote is still open at the end of the data
	fields [][]byte

	// strayQuote is the first field that opens with a quote and does not end with
	// the matching one, or -1. Such a field is taken as it stands.
	strayQuote int
}

// split reads the row at the start of data, which is whole lines.
func (s *fieldSplitter) split(data []byte) row {
	r := row{fields: s.fields[:0], strayQuote: -1}
	line, _ := cutLine(data)
	lineEnd := len(line)
	for at := len(line) - len(withoutMark(line)); ; at += len(s.separator) {
		field, size := s.quotedField(data, at, lineEnd)
		switch size {
		case stillOpen:
			return row{}
		case notQuoted, notClosed:
			if size == notClosed && r.strayQuote < 0 {
				r.strayQuote = len(r.fields)
			}
			field, _, _ = bytes.Cut(withoutEnding(data[at:lineEnd]), s.separator)
			size = len(field)
		}
		r.fields = append(r.fields, field)
		at += size
		if at >= lineEnd { // the field had line breaks in it
			line, _ = cutLine(data[at:])
			lineEnd = at + len(line)
		}

		if !bytes.HasPrefix(data[at:lineEnd], s.separator) {
			s.fields = r.fields
			r.size = lineEnd
			return r
		}
	}
}

// In place of a size, quotedField may give one of these.
const (
	notQuoted = -1 - iota
	notClosed
	stillOpen // and a later line may close it
)

// quotedField returns the text between the quotes of the field that starts at an
// offset, and the field's size.
func (s *fieldSplitter) quotedField(data []byte, start, lineEnd int) (text []byte, size int) {
	if start == lineEnd || data[start] != '"' {
		return nil, notQuoted
	}
	if s.oneLine {
		data = data[:lineEnd]
	}
	closing := closingQuote(data, start+1)
	if closing < 0 && s.oneLine {
		return nil, notClosed
	}
	if closing < 0 {
		return nil, stillOpen
	}
	after, _ := cutLine(data[closing+1 : min(len(data), closing+1+utf8.UTFMax)])
	if len(withoutEnding(after)) > 0 && !bytes.HasPrefix(after, s.separator) {
		return nil, notClosed
	}
	text = data[start+1 : closing]
	if bytes.IndexByte(text, '"') >= 0 || closing >= lineEnd {
		text = bytes.ReplaceAll(text, []byte(`""`), []byte(`"`))
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return text, closing + 1 - start
}

// closingQuote finds the next quote that is not doubled, or returns -1.
func closingQuote(data []byte, from int) int {
	for {
		i := bytes.IndexByte(data[from:], '"')
		if i < 0 {
			return -1
		}
		from += i + 1
		if from == len(data) || data[from] != '"' {
			return from - 1
		}
		from++
	}
}
