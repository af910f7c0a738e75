//go:build !(linux || darwin || freebsd || netbsd || openbsd)

package main

import (
	"errors"
	"io"
	"os"
	"syscall"
)

func mapFile(*os.File, int) (data []byte, release func(), err error) {
	return nil, nil, errors.ErrUnsupported
}

// lockFile takes no lock, and closes the file because Windows cannot replace an open one.
func lockFile(file *os.File) error { return file.Close() }

var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

func cancelablePipe(io.Reader) (pipe *os.File, release func()) { return nil, nil }
