package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"strings"
)

// An input is an open file or standard input, decompressed if need be.
type input struct {
	*bufio.Reader
	name    string
	unnamed bool // whether it has no name of its own, to say that it is a table
	gzipped bool
	regular *os.File    // if the bytes are a whole regular file's, which bounds their cost
	info    fs.FileInfo // of regular, when it was opened
	close   func() error
}

// open opens a file, or standard input for "-". An activity shows its progress.
func (c console) open(path, activity string) (*input, error) {
	in := &input{name: "standard input", unnamed: true, close: func() error { return nil }}
	r := c.in
	if path != "-" {
		file, err := c.openFile(path)
		if err != nil {
			return nil, err
		}
		in = &input{name: path, unnamed: strings.HasPrefix(path, "/dev/"), close: file.Close}
		r = file
	}
	size := int64(-1)
	if f := newFileReader(r); f != nil {
		r = f
		size = f.info.Size() - f.offset
		if f.offset == 0 {
			in.regular = f.file
			in.info = f.info
		}
	}
	if c.stop != nil {
		r = in.untilStopped(c.stop, r)
	}
	in.Reader = bufio.NewReaderSize(io.TeeReader(r, c.progress.meter(activity, size)), 64<<10)
	if err := in.decompress(); err != nil {
		in.close()
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	return in, nil
}

// otherCompression is what the command can name, but not read. In a mark, ? is any byte.
var otherCompression = []struct{ mark, name, tool string }{
	{"\x28\xb5\x2f\xfd", "zstd", "zstd -dc"},
	{"BZh?1AY&SY", "bzip2", "bzip2 -dc"},
	{"\xfd7zXZ\x00", "xz", "xz -dc"},
	{"PK\x03\x04", "zip", "unzip -p"},
}

func (in *input) decompress() error {
	for _, other := range otherCompression {
		found, err := in.startsWith(other.mark)
		if err != nil {
			return err
		}
		if found {
			return fmt.Errorf("it is %s data, and only gzip is read directly; pipe it through %s", other.name, other.tool)
		}
	}
	gzipped, err := in.startsWith(gzipMark)
	if err != nil || !gzipped {
		return err
	}
	unpacked, err := gunzip(in.Reader)
	in.Reader = bufio.NewReader(unpacked)
	in.gzipped = true
	in.regular = nil
	return err
}

// startsWith consumes no bytes, and waits for none after the first that differs. A
// read error comes only once, so it must be heeded.
func (in *input) startsWith(mark string) (bool, error) {
	for i := range len(mark) {
		start, err := in.Peek(i + 1)
		if err == io.EOF {
			in.endAfter(start)
			return false, nil
		}
		if err != nil || start[i] != mark[i] && mark[i] != '?' {
			return false, err
		}
	}
	return true, nil
}

// endAfter keeps the input from being asked again, since a terminal ends only once.
func (in *input) endAfter(last []byte) { in.Reader = bufio.NewReader(bytes.NewReader(last)) }

// unchanged reports a regular file that was written to or cut while it was in use.
func (in *input) unchanged() error {
	if in.regular == nil {
		return nil
	}
	if now := statOf(in.regular); now == nil || now.Size() != in.info.Size() || !now.ModTime().Equal(in.info.ModTime()) {
		return fmt.Errorf("%s: %w", in.name, errChanged)
	}
	return nil
}

const gzipMark = "\x1f\x8b"

func gunzip(r io.Reader) (io.Reader, error) {
	explain := func(err error) error {
		if err == nil || err == io.EOF || err == errStopped {
			return err
		}
		return fmt.Errorf("its gzip data is incomplete or damaged: %w", err)
	}
	unpacked, err := gzip.NewReader(r)
	return readerFunc(func(data []byte) (int, error) {
		n, err := unpacked.Read(data)
		return n, explain(err)
	}), explain(err)
}

type readerFunc func([]byte) (int, error)

func (r readerFunc) Read(data []byte) (int, error) { return r(data) }

// statOf returns nil unless a stream is a file.
func statOf(stream any) fs.FileInfo {
	if file, ok := stream.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			return info
		}
	}
	return nil
}

// statPath is statOf for a path, of which "-" is stream.
func statPath(path string, stream any) fs.FileInfo {
	if path == "-" {
		return statOf(stream)
	}
	info, _ := os.Stat(path)
	return info
}

var errChanged = errors.New("the file was cut or changed while it was being read; work on a copy, or replace such a file by renaming")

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
