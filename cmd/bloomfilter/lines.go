package main

import "io"

// This file prints lines as they came, for filter and dedupe.

// selectLines fills output with any headings, and with each line for which found
// is wanted. A line with no key counts as keyless. It returns how many it chose.
func (b *block) selectLines(wanted, keyless bool) (selected int) {
	b.output = b.output[:0]
	found := b.found
	for i := range b.records {
		r := &b.records[i]
		answer := keyless
		if r.key != nil {
			answer = found[0]
			found = found[1:]
		}
		if r.isHeading {
			b.output = append(b.output, r.text...)
		} else if answer == wanted {
			b.output = append(b.output, r.text...)
			selected++
		}
	}
	return selected
}

// writeLines ends the last line if its file did not, so that nothing is ever joined to it.
func writeLines(out io.Writer, lines []byte) error {
	if len(lines) == 0 {
		return nil
	}
	if lines[len(lines)-1] != '\n' {
		lines = append(lines, '\n')
	}
	_, err := out.Write(lines)
	return err
}
