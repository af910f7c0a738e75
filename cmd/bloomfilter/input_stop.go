package main

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"time"
)

// This file ends the input at a signal, for a command that must then finish what it has read.

var errStopped = errors.New("interrupted")

// stopGrace is how long a stopped command waits for the rest of a line that it has begun.
const stopGrace = 200 * time.Millisecond

// openFile can be stopped, since opening a named pipe waits for its writer.
func (c console) openFile(path string) (*os.File, error) {
	var file *os.File
	opened := make(chan error, 1)
	go func() {
		var err error
		file, err = os.Open(path)
		opened <- err
	}()
	select {
	case err := <-opened:
		return file, err
	case <-c.stop:
		return nil, errStopped
	}
}

// untilStopped returns a reader that gives errStopped once stop is closed. It first reads to
// the end of the line, so that what it leaves in a pipe starts with a whole one.
func (in *input) untilStopped(stop <-chan struct{}, r io.Reader) io.Reader {
	s := &stoppableReader{r: r, stop: stop, buffer: make([]byte, blockSize), atLineEnd: true}
	if pipe, release := cancelablePipe(r); pipe != nil {
		s.r = pipe
		s.pipe = pipe
		closeFile := in.close
		in.close = func() error {
			release()
			return closeFile()
		}
	}
	return s
}

type stoppableReader struct {
	r         io.Reader
	pipe      *os.File // r, if a read of it can be cancelled
	stop      <-chan struct{}
	giveUpAt  time.Time // zero until it has seen the stop
	buffer    []byte    // of its own, since a read may be left behind
	atLineEnd bool
}

type readResult struct {
	data []byte
	err  error
}

func (s *stoppableReader) Read(data []byte) (int, error) {
	size := min(len(data), len(s.buffer))
	if s.isStopped() {
		if s.atLineEnd || time.Now().After(s.giveUpAt) {
			return 0, errStopped
		}
		size = 1
	}
	done := make(chan readResult, 1)
	go func() {
		n, err := s.r.Read(s.buffer[:size])
		done <- readResult{s.buffer[:n], err}
	}()
	result := s.await(done)
	if len(result.data) > 0 {
		s.atLineEnd = bytes.HasSuffix(result.data, []byte("\n"))
	}
	if result.err == io.EOF && !s.atLineEnd && s.stopsSoon() {
		return copy(data, result.data), errStopped // the same signal has ended the writer, in the middle of a line
	}
	return copy(data, result.data), result.err
}

func (s *stoppableReader) stopsSoon() bool {
	select {
	case <-s.stop:
		return true
	case <-time.After(stopGrace / 4):
		return false
	}
}

func (s *stoppableReader) isStopped() bool {
	select {
	case <-s.stop:
		s.giveUpAt = cmp.Or(s.giveUpAt, time.Now().Add(stopGrace))
		return true
	default:
		return false
	}
}

// await waits for a read. After a stop it waits only for stopGrace, and then cancels it if it
// can. Otherwise the read would take whatever comes while the command is finishing.
func (s *stoppableReader) await(done <-chan readResult) readResult {
	select {
	case result := <-done:
		return result
	case <-s.stop:
	}
	select {
	case result := <-done:
		return result
	case <-time.After(stopGrace):
	}
	if s.pipe != nil && s.pipe.SetReadDeadline(time.Now()) == nil {
		if result := <-done; len(result.data) > 0 {
			return result
		}
	}
	return readResult{err: errStopped}
}
