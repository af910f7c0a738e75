package main

import (
	"bytes"
	"io"
	"io/fs"
	"os"
)

// A fileReader reads a regular file as far as it went when it was opened, and on to the end
// of a line that was being written then. It fails if the file is cut or written over.
//
// It does not move the file's own offset, so standard input can be read twice.
type fileReader struct {
	file   *os.File
	info   fs.FileInfo
	offset int64
	tail   []byte // the last few bytes that were read
}

// newFileReader returns nil unless r is a regular file that has a size.
func newFileReader(r io.Reader) *fileReader {
	info := statOf(r)
	if info == nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil
	}
	file := r.(*os.File)
	offset, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	return &fileReader{file: file, info: info, offset: offset}
}

func (f *fileReader) Read(data []byte) (int, error) {
	left := f.info.Size() - f.offset
	if left <= 0 && bytes.HasSuffix(f.tail, []byte("\n")) {
		return 0, io.EOF
	}
	if left > 0 {
		data = data[:min(int64(len(data)), left)]
	}
	n, err := f.file.ReadAt(data, f.offset)
	if err != nil && err != io.EOF {
		return 0, err
	}
	if left > 0 && n < len(data) || !f.stillHasTail() {
		return 0, errChanged
	}
	if n == 0 {
		return 0, err
	}
	if left <= 0 {
		line, _ := cutLine(data[:n])
		n = len(line)
	}
	const tailSize = 64
	f.tail = append(f.tail[:0], data[max(0, n-tailSize):n]...)
	f.offset += int64(n)
	return n, nil
}

// stillHasTail is false if the file was cut, even if it has grown again since.
func (f *fileReader) stillHasTail() bool {
	now := make([]byte, len(f.tail))
	_, err := f.file.ReadAt(now, f.offset-int64(len(now)))
	return err == nil && bytes.Equal(now, f.tail)
}
