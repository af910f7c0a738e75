//go:build go1.22
// +build go1.22

package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/bloomfilter/bloomfilter"
)

// An output is the value of -o.
type output struct{ path string }

func outputFlag(flags *flag.FlagSet) *output {
	o := new(output)
	flags.StringVar(&o.path, "o", "", "the snapshot `file` to write or replace, or - for standard output (required)")
	return o
}

// check finds out, before any long work, whether the output can be written.
func (o *output) check() error {
	switch o.path {
	case "":
		return errors.New("name the snapshot to write with -o FILE")
	case "-":
		return nil
	}
	temp, _, err := o.createTemp()
	if err != nil {
		return err
	}
	temp.Close()
	return os.Remove(temp.Name())
}

// createTemp makes a file that can be renamed over the output, which keeps its
// permissions and any symbolic link to it.
func (o *output) createTemp() (temp *os.File, target string, err error) {
	target = o.path
	mode := fs.FileMode(0o666)
	old, err := os.Stat(target)
	exists := err == nil
	if exists {
		if !old.Mode().IsRegular() {
			return nil, "", fmt.Errorf("%s is not a regular file; use -o - for standard output", target)
		}
		if target, err = filepath.EvalSymlinks(target); err != nil {
			return nil, "", err
		}
		mode = old.Mode().Perm()
	}
	name := filepath.Join(filepath.Dir(target), fmt.Sprintf(".bloomfilter-%016x.tmp", rand.Uint64()))
	if temp, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
		return nil, "", fmt.Errorf("cannot write %s: %w", o.path, errors.Unwrap(err))
	}
	if exists {
		temp.Chmod(mode) // to undo the umask; a file system without modes may refuse
	}
	return temp, target, nil
}

// save replaces the output in one step, so that it is never partly written.
func (o *output) save(ctx context.Context, c console, filter *bloomfilter.BloomFilter) error {
	defer c.progress.clear()
	meter := c.progress.meter("writing", filter.Stats().Bytes)
	if o.path == "-" {
		_, err := filter.WriteTo(io.MultiWriter(c.out, meter))
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	temp, target, err := o.createTemp()
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = filter.WriteTo(io.MultiWriter(untilDone{ctx}, temp, meter))
	if err = cmp.Or(err, temp.Sync(), temp.Close(), interruption(ctx)); err != nil {
		return fmt.Errorf("%s is unchanged: %w", o.path, err)
	}
	return os.Rename(temp.Name(), target)
}

// untilDone is a writer that discards, and fails once its context is done.
type untilDone struct{ ctx context.Context }

func (w untilDone) Write(data []byte) (int, error) { return len(data), interruption(w.ctx) }

func interruption(ctx context.Context) error {
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return nil
}

// messages returns where to report success: not into the snapshot.
func (o *output) messages(c console) io.Writer {
	if o.path == "-" {
		return c.err
	}
	return c.out
}

func percent(rate float64) string { return fmt.Sprintf("%.3g%%", 100*rate) }
