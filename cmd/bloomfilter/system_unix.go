//go:build linux || darwin || freebsd || netbsd || openbsd

package main

import (
	"io"
	"io/fs"
	"os"
	"syscall"
)

// mapFile makes a file's bytes readable without reading them. If the file is cut,
// touching them faults: see catchFaults.
func mapFile(file *os.File, size int) (data []byte, release func(), err error) {
	data, err = syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ, syscall.MAP_SHARED)
	return data, func() { syscall.Munmap(data) }, err
}

// lockFile waits for a lock that lasts until the file is closed.
func lockFile(file *os.File) error {
	for {
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != syscall.EINTR {
			return err
		}
	}
}

// cancelablePipe returns a file that has read deadlines, or nil unless r is a pipe. That
// takes a mode which the pipe's other readers share, so release undoes it.
func cancelablePipe(r io.Reader) (pipe *os.File, release func()) {
	info := statOf(r)
	if info == nil || info.Mode().Type() != fs.ModeNamedPipe {
		return nil, nil
	}
	descriptor, err := syscall.Dup(int(r.(*os.File).Fd()))
	if err != nil {
		return nil, nil
	}
	syscall.SetNonblock(descriptor, true) // or else the file has no deadlines
	pipe = os.NewFile(uintptr(descriptor), "pipe")
	return pipe, func() {
		syscall.SetNonblock(descriptor, false)
		pipe.Close()
	}
}

var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT}
