//go:build go1.22
// +build go1.22

package main

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math"
	"runtime/debug"

	"github.com/bloomfilter/bloomfilter"
)

const headerSize = 6 // of a writeTo snapshot

// A snapshot is an open filter, and the form in which it was stored.
type snapshot struct {
	*stored
	filter
	format     format
	guava      []byte // what writeTo would write; nil in this library's own formats
	legacy     bool   // whether it was read as legacy data
	javaFunnel string
}

// A filter is what every format can be asked.
type filter struct {
	holds func(key []byte) bool // nil if it does not take keys
	stats func() bloomfilter.Stats
}

func ofView(v *bloomfilter.View) filter {
	return filter{func(key []byte) bool { return v.MightContain(key) }, v.Stats}
}

type format string

const (
	writeToFormat format = "writeTo"
	javaFormat    format = "java-serialized"
)

// strategy returns "" for this library's own formats.
func (s *snapshot) strategy() string {
	if s.guava == nil {
		return ""
	}
	return strategies[1-s.guava[0]].Strategy.String()
}

// ambiguous reports whether Guava and the legacy library would write the same
// bytes for different keys.
func (s *snapshot) ambiguous() bool { return s.format == writeToFormat && s.guava[0] == 0 }

// A loader reads snapshots as its flags say.
type loader struct {
	limit  *limit
	legacy bool
	index  int // -1 unless given
}

func loaderFlags(flags *flag.FlagSet) *loader {
	l := &loader{limit: limitFlag(flags), index: -1}
	flags.BoolVar(&l.legacy, "legacy", false, "read data written by the legacy Go library, OldPanda/bloomfilter")
	flags.Func("index", "which of several filters in a Java stream to read: a `number`, from 0", func(text string) (err error) {
		l.index, err = parseCount(text)
		return err
	})
	return l
}

// open reads a writeTo file in place. The caller closes the snapshot.
func (l *loader) open(c console, path string) (*snapshot, error) {
	defer c.progress.clear()
	in, err := c.open(path, "reading a snapshot")
	if err != nil {
		return nil, err
	}
	s := &snapshot{stored: &stored{input: in}}
	err = s.read(l.limit)
	if err == nil {
		err = l.parse(s)
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	return s, nil
}

func (l *loader) parse(s *snapshot) (err error) {
	if bytes.HasPrefix(s.data, []byte("\xac\xed")) {
		return l.parseJava(s)
	} else if l.index > 0 {
		return errors.New("it holds one filter, so -index can only be 0")
	}
	switch string(s.data[:min(4, len(s.data))]) {
	case "BFSC":
		f := new(bloomfilter.ScalableFilter)
		s.format, s.filter = "ScalableFilter", filter{func(key []byte) bool { return f.MightContain(key) }, f.Stats}
		return f.UnmarshalBinary(s.data)
	case "BFRO":
		f := new(bloomfilter.RotatingFilter)
		s.format, s.filter = "RotatingFilter", filter{func(key []byte) bool { return f.MightContain(key) }, f.Stats}
		return f.UnmarshalBinary(s.data)
	case "BFCK":
		f := new(bloomfilter.CuckooFilter)
		s.format, s.filter = "CuckooFilter", filter{f.MightContain, f.Stats}
		return f.UnmarshalBinary(s.data)
	case "BFCT":
		t, err := bloomfilter.OpenCuckooTable(s.data)
		s.format, s.filter = "CuckooTable", filter{nil, t.Stats}
		return err
	}
	newView := bloomfilter.NewView
	if l.legacy {
		newView = bloomfilter.NewLegacyView
	}
	view, err := newView(s.data)
	if err == nil {
		s.format, s.filter, s.guava, s.javaFunnel = writeToFormat, ofView(view), s.data, view.JavaFunnel()
		s.legacy = l.legacy && s.ambiguous()
	}
	return err
}

func (l *loader) parseJava(s *snapshot) error {
	all, err := bloomfilter.AllFromJavaSerialized(s.data, math.MaxInt)
	if err != nil {
		return err
	} else if l.index >= len(all) || l.index < 0 && len(all) > 1 {
		return fmt.Errorf("the Java stream holds %d filters; choose one with -index, from 0 to %d", len(all), len(all)-1)
	}
	f := all[max(l.index, 0)]
	s.format, s.guava, s.javaFunnel = javaFormat, f.ToBytes(), f.JavaFunnel()
	view, err := bloomfilter.NewView(s.guava)
	s.filter = ofView(view)
	return err
}

// decode returns a filter that can be changed, and that outlives the file.
func (s *snapshot) decode() (*bloomfilter.BloomFilter, error) {
	if s.guava == nil {
		return nil, fmt.Errorf("%s is a saved %s, not a Guava snapshot; only inspect and query read it", s.name, s.format)
	}
	from := bloomfilter.FromBytesWithLimit
	if s.legacy {
		from = bloomfilter.FromLegacyBytesWithLimit
	}
	f, err := from(s.guava, math.MaxInt)
	return f, cmp.Or(s.unchanged(), err)
}

func (s *snapshot) checkTakesKeys() error {
	if s.holds == nil {
		return fmt.Errorf("%s is a CuckooTable, which holds its owner's own hashes, so no key can be looked up here", s.name)
	}
	return nil
}

var errChanged = errors.New("the file was cut or written over while it was being read; replace such a file by renaming")

// catchFaults turns a read past the end of a mapped file into an error.
func catchFaults(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover(); cause.(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = errChanged
		default:
			panic(cause)
		}
	}()
	return work()
}
