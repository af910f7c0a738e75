package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A turn keeps other runs from replacing a file. It is a lock on that file or, until the
// file exists, on a marker beside it.
type turn struct {
	locked       *os.File
	marker       string // the name of locked, if that is a marker
	stopWatching func()
}

// take waits for any other run, and reports whether the file then exists.
func (t *turn) take(path string) (exists bool, err error) {
	for {
		t.locked, err = lockNamed(path, 0)
		if !errors.Is(err, fs.ErrNotExist) {
			return err == nil, err
		}
		marker := markerFor(path)
		t.locked, err = lockNamed(marker, os.O_CREATE)
		if err != nil {
			return false, err
		}
		t.marker = marker
		t.stopWatching = beforeDying(func() { os.Remove(marker) })
		if statPath(path, nil) == nil {
			return false, nil
		}
		t.end() // the run that had the marker has made the file
	}
}

// leaveSignalsToCaller is for a caller that catches them, and will still end the turn.
func (t *turn) leaveSignalsToCaller() {
	if t.stopWatching != nil {
		t.stopWatching()
	}
}

func (t *turn) end() {
	t.leaveSignalsToCaller()
	if t.marker != "" {
		os.Remove(t.marker)
	}
	t.locked.Close()
	*t = turn{}
}

// lockNamed locks the file that has a name. The run that held it may leave another file
// under that name, which must then be locked in turn.
func lockNamed(path string, flag int) (*os.File, error) {
	for {
		file, err := openForLock(path, flag)
		if err != nil {
			return nil, err
		}
		opened := statOf(file)
		if err := lockFile(file); err != nil {
			file.Close()
			return nil, fmt.Errorf("cannot lock %s: %w", path, err)
		}
		if os.SameFile(opened, statPath(path, nil)) {
			return file, nil
		}
		file.Close()
	}
}

// openForLock opens a file for writing, because NFSv4 gives an exclusive lock only
// then. A read-only file can still be replaced, and elsewhere it can be locked.
func openForLock(path string, flag int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|flag, 0o666)
	if errors.Is(err, fs.ErrPermission) {
		return os.Open(path)
	}
	return file, err
}

// markerFor gives the same marker for every link to a file that does not exist yet. The caller
// has checked that the links end.
func markerFor(path string) string {
	for target, err := os.Readlink(path); err == nil; target, err = os.Readlink(path) {
		folder, _ := filepath.Split(path)
		if filepath.IsAbs(target) {
			folder = ""
		}
		path = folder + target // not Join, which would resolve ".." by its spelling
	}
	folder, name := filepath.Split(path)
	return fmt.Sprintf("%s.bloomfilter-%.8x.lock", folder, sha256.Sum256([]byte(name)))
}
