//go:build go1.22
// +build go1.22

package main

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// An input is an open file or standard input, decompressed if need be.
type input struct {
	*bufio.Reader
	name    string
	gzipped bool
	regular *os.File    // if the bytes are a whole regular file's, which bounds their cost
	info    fs.FileInfo // of regular, when it was opened
	close   func() error
}

// open opens a file, or standard input for "-". An activity shows its progress.
func (c console) open(path, activity string) (*input, error) {
	in, r := &input{name: "standard input", close: func() error { return nil }}, c.in
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		in.name, in.close, r = path, file.Close, file
	}
	size := int64(-1)
	if info := statOf(r); info != nil && info.Mode().IsRegular() && info.Size() > 0 {
		if offset, err := r.(*os.File).Seek(0, io.SeekCurrent); err == nil && offset == 0 {
			in.regular, in.info, size = r.(*os.File), info, info.Size()
			r = io.NewSectionReader(in.regular, 0, size) // so that standard input can be read twice
		}
	}
	in.Reader = bufio.NewReaderSize(io.TeeReader(r, c.progress.meter(activity, size)), 64<<10)
	gzipped, err := in.startsWith(gzipMark)
	if gzipped {
		r, err = gunzip(in.Reader)
		in.Reader, in.gzipped, in.regular = bufio.NewReader(r), true, nil
	}
	if err != nil {
		in.close()
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	return in, nil
}

// startsWith consumes no bytes. A read error comes only once, so it must be heeded.
func (in *input) startsWith(prefix string) (bool, error) {
	start, err := in.Peek(len(prefix))
	if err == io.EOF {
		return false, nil
	}
	return string(start) == prefix, err
}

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
		if err == nil || err == io.EOF {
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
