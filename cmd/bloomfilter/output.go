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
	"os/signal"
	"slices"
	"strings"

	"github.com/bloomfilter/bloomfilter"
)

// An output is a file that a command writes or replaces.
type output struct {
	path     string
	force    bool
	stream   io.Writer // if it is written to, and not replaced
	replaces bool      // whether it is a file that exists
	file     *os.File  // that file, locked, or else the stream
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
	if err := o.lock(); err != nil {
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
	return o.lock()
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

// lock waits for any other run that is replacing the file. That run leaves a new
// file, which must then be locked in turn.
func (o *output) lock() error {
	for !o.replaces {
		file, err := openForLock(o.path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		o.close()
		o.file = file
		locked := statOf(file)
		if err := lockFile(file); err != nil {
			return fmt.Errorf("cannot lock %s: %w", o.path, err)
		}
		o.replaces = os.SameFile(locked, statPath(o.path, nil))
	}
	return nil
}

// openForLock opens a file for writing, because NFSv4 gives an exclusive lock only
// then. A read-only file can still be replaced, and elsewhere it can be locked.
func openForLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrPermission) {
		return os.Open(path)
	}
	return file, err
}

func (o *output) close() { o.file.Close() }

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
	return replace(ctx, o.path, write)
}

// replace turns a signal into an error for as long as there is a temporary file to remove.
func replace(ctx context.Context, path string, write writerToFunc) error {
	ctx, stop := untilSignal(ctx)
	defer stop()
	return bloomfilter.WriteFile(path, writerToFunc(func(file io.Writer) (int64, error) {
		n, err := write(io.MultiWriter(untilDone{ctx}, file))
		return n, cmp.Or(interruption(ctx), err)
	}))
}

// untilSignal returns a context that a signal to stop ends, in place of the program.
func untilSignal(ctx context.Context) (context.Context, func()) {
	heeded := slices.DeleteFunc(slices.Clone(stopSignals), signal.Ignored) // as under nohup
	if len(heeded) == 0 {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, heeded...)
}

// formatRate gives a percentage, or for a tiny rate a plain number such as 2.8e-8.
func formatRate(rate float64) string {
	percentage := fmt.Sprintf("%.3g%%", 100*rate)
	if !strings.Contains(percentage, "e-") {
		return percentage
	}
	return strings.Replace(fmt.Sprintf("%.2g", rate), "e-0", "e-", 1)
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
