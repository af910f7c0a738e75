package main

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math"
	"runtime/debug"
	"strings"

	"github.com/bloomfilter/bloomfilter"
)

const headerSize = 6 // of a writeTo snapshot

// A snapshot is an open filter, and the form in which it was stored.
type snapshot struct {
	*stored
	reader
	format     format
	guava      []byte                   // as writeTo writes it; nil in this library's own formats
	javaFilter *bloomfilter.BloomFilter // of a Java stream
	legacy     bool                     // whether it was read as legacy data
	javaFunnel string
}

// A reader is what every format can be asked.
type reader struct {
	holds  func(key []byte) bool // nil if it does not take keys
	lookUp func(keys [][]byte, found []bool) error
	stats  func() bloomfilter.Stats
}

// A bloomFilter is any of the library's filters that take batches.
type bloomFilter interface {
	MightContain(key any) bool
	MightContainBatch(keys any, results []bool) error
	Stats() bloomfilter.Stats
}

func bloomReader(f bloomFilter) reader {
	return reader{
		holds:  func(key []byte) bool { return f.MightContain(key) },
		lookUp: func(keys [][]byte, found []bool) error { return f.MightContainBatch(keys, found) },
		stats:  f.Stats,
	}
}

func cuckooReader(f *bloomfilter.CuckooFilter) reader {
	lookUp := func(keys [][]byte, found []bool) error {
		for i, key := range keys {
			found[i] = f.MightContain(key)
		}
		return nil
	}
	return reader{f.MightContain, lookUp, f.Stats}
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

// legacyNote is a warning if the snapshot was taken for Guava's and may not be.
func (s *snapshot) legacyNote() string {
	if !s.ambiguous() || s.legacy {
		return ""
	}
	return "note: read as Guava's data; if the legacy Go library wrote it, add -legacy (inspect can tell which)\n"
}

// checkFunnel refuses a value of -funnel that contradicts the recorded funnel.
func (s *snapshot) checkFunnel(given *funnel) error {
	if given.name != "" && given.contradicts(s.javaFunnel) {
		return fmt.Errorf("%s records the Java funnel %q, so -funnel %s would not find its keys; leave the flag out, or give the exact bytes with -funnel hex", s.name, s.javaFunnel, given)
	}
	return nil
}

// chooseFunnel returns the value of -funnel if it was given, or else the recorded funnel.
func (s *snapshot) chooseFunnel(given *funnel) (*funnel, error) {
	if given.name != "" {
		return given, s.checkFunnel(given)
	}
	recorded := funnelFor(s.javaFunnel)
	if recorded == nil {
		return nil, fmt.Errorf("%s records the Java funnel %q, which is not built in here; say how it encodes a key with -funnel (hex gives the exact bytes)", s.name, s.javaFunnel)
	}
	return recorded, nil
}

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

// load leaves it to the library to recognize formats. Given anything but a Guava
// snapshot, NewView's error names the format or its reader.
func (l *loader) load(s *snapshot) error {
	if err := s.read(l.limit, l.skip >= 0); err != nil {
		return err
	}
	_, notAView := bloomfilter.NewView(s.data)
	isNamed := func(name string) bool { return notAView != nil && strings.Contains(notAView.Error(), name) }
	switch {
	case isNamed("FromJavaSerialized"):
		return l.loadJava(s)
	case l.index > 0:
		return errors.New("it holds one filter, so -index can only be 0")
	case l.skip >= len(s.data):
		return fmt.Errorf("it has %d bytes, so -skip %d leaves none", len(s.data), l.skip)
	case l.skip > 0:
		return l.loadView(s, s.data[l.skip:])
	case isNamed("Pinot"):
		return fmt.Errorf("%w, with -skip 8", notAView)
	}
	for _, own := range ownFormats {
		if isNamed("saved " + string(own.format)) {
			s.format = own.format
			var err error
			s.reader, err = own.open(s.data)
			return err
		}
	}
	return l.loadView(s, s.data)
}

var ownFormats = []struct {
	format format
	open   func(data []byte) (reader, error)
}{
	{"ScalableFilter", func(data []byte) (reader, error) {
		f := new(bloomfilter.ScalableFilter)
		return bloomReader(f), f.UnmarshalBinary(data)
	}},
	{"RotatingFilter", func(data []byte) (reader, error) {
		f := new(bloomfilter.RotatingFilter)
		return bloomReader(f), f.UnmarshalBinary(data)
	}},
	{"CuckooFilter", func(data []byte) (reader, error) {
		f := new(bloomfilter.CuckooFilter)
		return cuckooReader(f), f.UnmarshalBinary(data)
	}},
	{"CuckooTable", func(data []byte) (reader, error) {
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
	if err != nil && strings.Contains(err.Error(), "JavaBlocks") {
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
	return bloomfilter.ReadFromWithLimit(bytes.NewReader(runs[i][l.skip:]), math.MaxInt)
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

// decode returns a filter that can be changed, and that outlives the file.
func (s *snapshot) decode() (*bloomfilter.BloomFilter, error) {
	if s.guava == nil {
		return nil, fmt.Errorf("%s is a saved %s, not a Guava snapshot; only inspect, query and filter read it", s.name, s.format)
	}
	if s.javaFilter != nil {
		return s.javaFilter, nil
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
