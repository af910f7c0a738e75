package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/bloomfilter/bloomfilter"
)

// An output is a file that a command writes or replaces.
type output struct {
	path     string
	force    bool
	stream   io.Writer // if it is written to, and not replaced
	replaces bool      // whether it is a file that exists
	file     *os.File  // the stream, if it was opened
	turn     turn
}

func outputFlags(flags *flag.FlagSet, forceUsage string) *output {
	o := new(output)
	flags.StringVar(&o.path, "o", "", "the snapshot `file` to write or replace, or - for standard output (required)")
	flags.BoolVar(&o.force, "force", false, forceUsage)
	return o
}

// open finds out, before any long work, whether the output can be written. It
// keeps other runs from replacing it until close.
func (o *output) open(ctx context.Context, c console, keyFiles ...string) error {
	if o.path == "" {
		return errors.New("name the snapshot to write with -o FILE")
	}
	if err := o.checkNotAKeyFile(c, keyFiles); err != nil {
		return err
	}
	if o.path == "-" {
		o.stream = c.out
		return nil
	}
	err := checkReplaceable(ctx, o.path)
	if errors.Is(err, bloomfilter.ErrInvalidArgument) && isStream(statPath(o.path, nil)) {
		return o.openStream(c)
	}
	if err != nil {
		return err
	}
	if err := o.takeTurn(); err != nil {
		return err
	}
	if o.replaces && !o.force && !isSnapshotOrEmpty(o.path) {
		return fmt.Errorf("%s is not a snapshot, so it is left as it is; name another file with -o, or add -force to replace it", o.path)
	}
	return nil
}

// openToUpdate is open for a file that the command reads first.
func (o *output) openToUpdate(ctx context.Context, c console, keyFiles ...string) error {
	if o.path == "-" {
		return errors.New("standard output cannot be updated; name a file")
	}
	if err := o.checkNotAKeyFile(c, keyFiles); err != nil {
		return err
	}
	if err := checkReplaceable(ctx, o.path); err != nil {
		return err
	}
	return o.takeTurn()
}

func (o *output) checkNotAKeyFile(c console, keyFiles []string) error {
	target := statPath(o.path, c.out)
	for _, path := range keyFiles {
		if os.SameFile(target, statPath(path, c.in)) && target.Mode().IsRegular() {
			return fmt.Errorf("writing %s would replace the key file; name another file", o.path)
		}
	}
	return nil
}

// checkReplaceable goes through the steps of replacing a file, and stops before the write.
func checkReplaceable(ctx context.Context, path string) error {
	ctx, stop := untilSignal(ctx)
	defer stop()
	reachedTheWrite := errors.New("reached the write")
	err := replace(ctx, path, func(io.Writer) (int64, error) { return 0, reachedTheWrite })
	if errors.Is(err, reachedTheWrite) {
		return nil
	}
	return err
}

// isStream is true of what can be appended to: anything but a folder or a disk.
func isStream(target fs.FileInfo) bool {
	return target != nil && !target.IsDir() && target.Mode().Type() != fs.ModeDevice
}

func (o *output) openStream(c console) (err error) {
	if os.SameFile(statPath(o.path, nil), statOf(c.out)) {
		o.stream = c.out
		return nil
	}
	o.file, err = os.OpenFile(o.path, os.O_WRONLY|os.O_APPEND, 0)
	o.stream = o.file
	return err
}

func (o *output) takeTurn() (err error) {
	o.replaces, err = o.turn.take(o.path)
	return err
}

// untilSignal is for the last stage of a command, which ends the turn when it is stopped.
func (o *output) untilSignal(ctx context.Context) (context.Context, func()) {
	ctx, stop := untilSignal(ctx)
	o.turn.leaveSignalsToCaller()
	return ctx, func() {
		o.turn.end()
		stop()
	}
}

func (o *output) close() {
	o.file.Close()
	o.turn.end()
}

// save replaces a file in one step, so that it is never partly written.
func (o *output) save(ctx context.Context, c console, filter *bloomfilter.BloomFilter) error {
	defer c.progress.clear()
	var contents io.WriterTo = filter
	if filter.JavaFunnel() != "" { // which WriteTo leaves out
		saved, err := filter.MarshalBinary()
		if err != nil {
			return err
		}
		contents = bytes.NewReader(saved)
	}
	meter := c.progress.meter("writing", filter.SerializedSize())
	write := func(w io.Writer) (int64, error) { return contents.WriteTo(io.MultiWriter(w, meter)) }
	if o.stream != nil {
		_, err := write(o.stream)
		return err
	}
	ctx, stop := o.untilSignal(ctx)
	defer stop()
	return replace(ctx, o.path, write)
}

// replace gives up once its context is done. The caller catches signals meanwhile, since
// there is a temporary file to remove.
func replace(ctx context.Context, path string, write writerToFunc) error {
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
