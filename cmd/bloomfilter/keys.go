//go:build go1.22
// +build go1.22

package main

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
)

const maxLineSize = 1 << 20 // without the line's ending

func funnelFlag(flags *flag.FlagSet) *funnel {
	return choiceFlag(flags, "funnel", "the `encoding` of keys, which must match Java's funnel", funnels)
}

func spaceFlag(flags *flag.FlagSet) *spaceRule {
	return choiceFlag(flags, "space", "the `rule` for white space around a text key", []spaceRule{refuseSpace, trimSpace, keepSpace})
}

// A keySource calls visit with each key as typed, which is valid only during
// the call. It adds the key's place to any error.
type keySource func(visit func(key []byte) error) error

func argumentKeys(args []string) keySource {
	return func(visit func([]byte) error) error {
		for i, arg := range args {
			if err := visit([]byte(arg)); err != nil {
				return fmt.Errorf("key argument %d: %w", i+1, err)
			}
		}
		return nil
	}
}

// lineKeys reads a key from each line that is not blank. A line of white space
// is blank unless that is to be kept.
func lineKeys(name string, r io.Reader, space spaceRule) keySource {
	return func(visit func([]byte) error) error {
		errTooLong := fmt.Errorf("the line is longer than %d bytes", maxLineSize)
		scanner, line := bufio.NewScanner(r), 1
		scanner.Buffer(make([]byte, 64<<10), maxLineSize+len("\ufeff\r\n"))
		for ; scanner.Scan(); line++ {
			// Files that were joined have a byte-order mark on later lines too.
			key := bytes.TrimPrefix(scanner.Bytes(), []byte("\ufeff"))
			var err error
			switch {
			case len(key) > maxLineSize:
				err = errTooLong
			case len(key) == 0 || space != keepSpace && len(bytes.TrimSpace(key)) == 0:
			default:
				if err = checkLine(key); err == nil {
					err = visit(key)
				}
			}
			if err != nil {
				return fmt.Errorf("%s:%d: %w", name, line, err)
			}
		}
		if scanner.Err() == bufio.ErrTooLong {
			return fmt.Errorf("%s:%d: %w", name, line, errTooLong)
		}
		return scanner.Err()
	}
}

// checkLine refuses what is valid UTF-8 but shows that a file is not lines of it.
func checkLine(line []byte) error {
	for _, b := range line {
		switch b {
		case 0:
			return errors.New("the line has a NUL byte, as UTF-16 text does; save it as UTF-8, or use -funnel hex for binary keys")
		case '\r':
			return errors.New("the line has a carriage return inside it; end lines with LF or CRLF")
		}
	}
	return nil
}

// An input is an open file or standard input.
type input struct {
	io.ReadCloser
	name string
	size int64 // -1 unless it is a regular file
}

// open opens a file, or standard input for "-".
func (c console) open(path string) (input, error) {
	if path == "-" {
		return input{io.NopCloser(c.in), "standard input", -1}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return input{}, err
	}
	in := input{file, path, -1}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		in.size = info.Size()
	}
	return in, nil
}
