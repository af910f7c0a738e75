package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math"

	"github.com/bloomfilter/bloomfilter"
)

// A loader reads snapshots as its flags say.
type loader struct {
	limit  *limit
	legacy bool
	index  int // -1 unless given
	skip   int // -1 unless given
}

func loaderFlags(flags *flag.FlagSet) *loader {
	l := &loader{limit: limitFlag(flags)}
	flags.BoolVar(&l.legacy, "legacy", false, "read data written by older releases of the Go library OldPanda/bloomfilter")
	countVar(flags, &l.index, "index", "which of several filters in a Java stream to read, or with -skip which run of values: a `number`, from 0")
	countVar(flags, &l.skip, "skip", "the `number` of other bytes before the snapshot, in the file or in a run of a Java stream")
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
	if err := l.load(s); err != nil {
		s.close()
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	return s, nil
}

// The first bytes of formats that are not this library's.
const (
	javaMark  = "\xAC\xED"
	pinotMark = "\x00\x00\x00\x01\x00\x00\x00\x01" // Apache Pinot's filter type and version
)

// load picks a reader by the mark that the data starts with. A Guava snapshot has none.
func (l *loader) load(s *snapshot) error {
	if err := s.read(l.limit, l.skip >= 0); err != nil {
		return err
	}
	switch {
	case bytes.HasPrefix(s.data, []byte(javaMark)):
		return l.loadJava(s)
	case l.index > 0:
		return errors.New("it holds one filter, so -index can only be 0")
	case l.skip >= len(s.data):
		return fmt.Errorf("it has %d bytes, so -skip %d leaves none", len(s.data), l.skip)
	case l.skip > 0:
		return l.loadView(s, s.data[l.skip:])
	case isPinotFile(s.data):
		return fmt.Errorf("it is a Guava snapshot behind other bytes, as Apache Pinot writes it; add -skip %d", len(pinotMark))
	}
	for _, own := range ownFormats {
		if bytes.HasPrefix(s.data, []byte(own.mark)) {
			s.format = own.format
			var err error
			s.reader, err = own.open(s.data)
			return err
		}
	}
	return l.loadView(s, s.data)
}

func isPinotFile(data []byte) bool {
	rest, marked := bytes.CutPrefix(data, []byte(pinotMark))
	_, err := bloomfilter.NewView(rest)
	return marked && err == nil
}

// ownFormats have the marks that docs/formats.md gives.
var ownFormats = []struct {
	mark   string
	format format
	open   func(data []byte) (reader, error)
}{
	{"BFSC", "ScalableFilter", func(data []byte) (reader, error) {
		f := new(bloomfilter.ScalableFilter)
		return bloomReader(f), f.UnmarshalBinary(data)
	}},
	{"BFRO", "RotatingFilter", func(data []byte) (reader, error) {
		f := new(bloomfilter.RotatingFilter)
		return bloomReader(f), f.UnmarshalBinary(data)
	}},
	{"BFCK", "CuckooFilter", func(data []byte) (reader, error) {
		f := new(bloomfilter.CuckooFilter)
		return cuckooReader(f), f.UnmarshalBinary(data)
	}},
	{"BFCT", "CuckooTable", func(data []byte) (reader, error) {
		t, err := bloomfilter.OpenCuckooTable(data)
		return reader{stats: t.Stats}, err
	}},
}

func (l *loader) loadView(s *snapshot, data []byte) error {
	newView := bloomfilter.NewView
	if l.legacy {
		newView = bloomfilter.NewLegacyView
	}
	view, err := newView(data)
	if err != nil {
		return err
	}
	s.format = writeToFormat
	s.reader = bloomReader(view)
	s.guava = data
	s.javaFunnel = view.JavaFunnel()
	s.legacy = l.legacy && s.ambiguous()
	return nil
}

func (l *loader) loadJava(s *snapshot) error {
	choose := l.chooseJavaFilter
	if l.skip >= 0 {
		choose = l.chooseJavaRun
	}
	filter, err := choose(s.data)
	if err != nil {
		return err
	}
	s.format = javaFormat
	s.reader = bloomReader(filter)
	s.javaFilter = filter
	s.javaFunnel = filter.JavaFunnel()
	s.guava = filter.ToBytes()
	return nil
}

func (l *loader) chooseJavaFilter(data []byte) (*bloomfilter.BloomFilter, error) {
	all, err := bloomfilter.AllFromJavaSerialized(data, math.MaxInt)
	if err != nil && hasRuns(data) {
		return nil, fmt.Errorf("%w\nHere, say how many bytes come before the snapshot with -skip, and in which run with -index", err)
	}
	if err != nil {
		return nil, err
	}
	i, err := l.chooseIndex(len(all), "filters")
	if err != nil {
		return nil, err
	}
	return all[i], nil
}

// hasRuns reports whether a Java stream is whole, and has values that -skip could pass over.
func hasRuns(data []byte) bool {
	runs, _ := bloomfilter.JavaBlocks(data)
	return len(runs) > 0
}

func (l *loader) chooseJavaRun(data []byte) (*bloomfilter.BloomFilter, error) {
	runs, err := bloomfilter.JavaBlocks(data)
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		return nil, errors.New("the Java stream holds only objects, so leave out -skip")
	}
	i, err := l.chooseIndex(len(runs), "runs of values")
	if err != nil {
		return nil, err
	}
	if l.skip >= len(runs[i]) {
		return nil, fmt.Errorf("its run has %d bytes, so -skip %d leaves none", len(runs[i]), l.skip)
	}
	return bloomfilter.ReadNext(bytes.NewReader(runs[i][l.skip:]), math.MaxInt)
}

func (l *loader) chooseIndex(count int, of string) (int, error) {
	if l.index >= count || l.index < 0 && count > 1 {
		return 0, fmt.Errorf("the Java stream holds %d %s; choose one with -index, from 0 to %d", count, of, count-1)
	}
	return max(l.index, 0), nil
}

// isSnapshotOrEmpty reports whether a file can be replaced with no loss of anything else.
func isSnapshotOrEmpty(path string) bool {
	l := loader{limit: &limit{bytes: bloomfilter.DefaultMaxSerializedSize}, skip: -1}
	in, err := console{}.open(path, "")
	if err != nil {
		return false
	}
	s := &snapshot{stored: &stored{input: in}}
	defer s.close()
	start, _ := in.Peek(textSample)
	if len(start) == 0 {
		return true
	}
	if isText(start) && in.regular != nil && in.info.Size() > int64(l.limit.bytes) {
		return false // surely keys, and too many to try decoding
	}
	return l.load(s) == nil
}
