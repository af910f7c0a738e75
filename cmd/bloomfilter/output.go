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
	"os"
	"os/signal"

	"github.com/bloomfilter/bloomfilter"
)

// An output is the value of -o.
type output struct {
	path     string
	stream   io.Writer // if it is written to, and not replaced
	replaces bool      // a file that exists
	file     *os.File  // that one, locked, or the stream
}

func outputFlag(flags *flag.FlagSet) *output {
	o := new(output)
	flags.StringVar(&o.path, "o", "", "the snapshot `file` to write or replace, or - for standard output (required)")
	return o
}

// open finds out, before any long work, whether the output can be written. It
// keeps other runs from replacing it until close.
func (o *output) open(ctx context.Context, c console, keyFiles ...string) error {
	if o.path == "" {
		return errors.New("name the snapshot to write with -o FILE")
	}
	target := statPath(o.path, c.out)
	for _, path := range keyFiles {
		if os.SameFile(target, statPath(path, c.in)) && target.Mode().IsRegular() {
			return errors.New("-o would replace the key file; name another file")
		}
	}
	if o.path == "-" {
		o.stream = c.out
		return nil
	}
	writable := errors.New("writable")
	switch err := replace(ctx, o.path, func(io.Writer) (int64, error) { return 0, writable }); {
	case errors.Is(err, writable):
		return o.lock()
	case !errors.Is(err, bloomfilter.ErrInvalidArgument) || target == nil || target.IsDir() || target.Mode().Type() == fs.ModeDevice:
		return err
	case os.SameFile(target, statOf(c.out)):
		o.stream = c.out
		return nil
	}
	var err error
	o.file, err = os.OpenFile(o.path, os.O_WRONLY|os.O_APPEND, 0)
	o.stream = o.file
	return err
}

// lock waits for any other run that is replacing the file, and so may have to
// move on to the file that it leaves.
func (o *output) lock() (err error) {
	for {
		if o.file, err = os.Open(o.path); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		locked := statOf(o.file)
		if err := lockFile(o.file); err != nil {
			return fmt.Errorf("cannot lock %s: %w", o.path, err)
		}
		if o.replaces = os.SameFile(locked, statPath(o.path, nil)); o.replaces {
			return nil
		}
		o.file.Close()
	}
}

func (o *output) close() { o.file.Close() }

// save replaces a file in one step, so that it is never partly written.
func (o *output) save(ctx context.Context, c console, filter *bloomfilter.BloomFilter) error {
	defer c.progress.clear()
	meter := c.progress.meter("writing", filter.SerializedSize())
	write := func(w io.Writer) (int64, error) { return filter.WriteTo(io.MultiWriter(w, meter)) }
	if o.stream != nil {
		_, err := write(o.stream)
		return err
	}
	return replace(ctx, o.path, write)
}

// replace turns a signal into an error for as long as there is a temporary file to remove.
func replace(ctx context.Context, path string, write writerToFunc) error {
	for _, s := range stopSignals {
		if !signal.Ignored(s) { // as under nohup
			var stop func()
			ctx, stop = signal.NotifyContext(ctx, s)
			defer stop()
		}
	}
	return bloomfilter.WriteFile(path, writerToFunc(func(file io.Writer) (int64, error) {
		n, err := write(io.MultiWriter(untilDone{ctx}, file))
		return n, cmp.Or(interruption(ctx), err)
	}))
}

type writerToFunc func(io.Writer) (int64, error)

func (f writerToFunc) WriteTo(w io.Writer) (int64, error) { return f(w) }

// untilDone is a writer that discards, and fails once its context is done.
type untilDone struct{ ctx context.Context }

func (w untilDone) Write(data []byte) (int, error) { return len(data), interruption(w.ctx) }

func interruption(ctx context.Context) error {
	if ctx.Err() != nil {
		return errors.New("interrupted, so it is unchanged")
	}
	return nil
}

// messages returns where to report success: not into the snapshot.
func (o *output) messages(c console) io.Writer {
	if o.stream != nil {
		return c.err
	}
	return c.out
}

func percent(rate float64) string { return fmt.Sprintf("%.3g%%", 100*rate) }
