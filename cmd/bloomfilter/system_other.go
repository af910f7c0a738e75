//go:build go1.22 && !(linux || darwin || freebsd || netbsd || openbsd)
// +build go1.22,!linux,!darwin,!freebsd,!netbsd,!openbsd

package main

import (
	"os"
	"syscall"
)

func mapFile(file *os.File, size int) (data []byte, release func(), err error) {
	data = make([]byte, size)
	_, err = file.ReadAt(data, 0)
	return data, func() {}, err
}

// lockFile takes no lock, and closes the file because Windows cannot replace an open one.
func lockFile(file *os.File) error { return file.Close() }

var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}
