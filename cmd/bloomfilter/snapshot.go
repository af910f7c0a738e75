//go:build go1.22
// +build go1.22

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/bloomfilter/bloomfilter"
)

// A snapshot is a filter and the form in which it was stored.
type snapshot struct {
	*bloomfilter.BloomFilter
	format format
}

type format string

const (
	writeToFormat format = "writeTo"
	javaFormat    format = "java-serialized"
)

// mayBeLegacy reports whether the snapshot was read as Guava's, though the same
// bytes could have come from the legacy library.
func (s snapshot) mayBeLegacy() bool {
	_, ordinal0 := s.Strategy().(*bloomfilter.Murur128Mitz32)
	return ordinal0 && s.format == writeToFormat && !s.IsLegacy()
}

// A loader reads snapshots as its flags say.
type loader struct {
	limit  *limit
	legacy bool
}

func loaderFlags(flags *flag.FlagSet) *loader {
	l := &loader{limit: limitFlag(flags)}
	flags.BoolVar(&l.legacy, "legacy", false, "read data written by the legacy Go library, OldPanda/bloomfilter")
	return l
}

func (l *loader) load(c console, path string) (snapshot, error) {
	in, err := c.open(path)
	if err != nil {
		return snapshot{}, err
	}
	defer in.Close()
	defer c.progress.clear()
	s, err := l.read(bufio.NewReader(c.progress.watch("reading a snapshot", in)), in.size)
	if err != nil {
		return snapshot{}, fmt.Errorf("%s: %w", in.name, l.limit.explain(err))
	}
	return s, nil
}

func (l *loader) read(r *bufio.Reader, size int64) (s snapshot, err error) {
	maxBytes := int(*l.limit)
	if size > int64(maxBytes) {
		return s, fmt.Errorf("%w: %d bytes is over the limit of %d", bloomfilter.ErrTooLarge, size, maxBytes)
	}
	start, err := r.Peek(1)
	if err == io.EOF {
		return s, errors.New("it is empty")
	} else if err != nil {
		return s, err
	}

	if start[0] == 0xAC { // Java serialization, which names its strategy last
		data := bytes.NewBuffer(make([]byte, 0, max(size, 0)+bytes.MinRead))
		if _, err := data.ReadFrom(io.LimitReader(r, int64(maxBytes)+1)); err != nil {
			return s, err
		}
		filter, err := bloomfilter.FromJavaSerializedWithLimit(data.Bytes(), maxBytes)
		return snapshot{filter, javaFormat}, err
	}
	readFrom := bloomfilter.ReadFromWithLimit
	if l.legacy {
		readFrom = bloomfilter.ReadLegacyFromWithLimit
	}
	filter, err := readFrom(r, maxBytes)
	if err != nil {
		return s, err
	}
	if _, err := r.ReadByte(); err != io.EOF {
		return s, cmp.Or(err, errors.New("trailing bytes follow the snapshot"))
	}
	return snapshot{filter, writeToFormat}, nil
}
