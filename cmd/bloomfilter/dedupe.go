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
	"time"

	"github.com/bloomfilter/bloomfilter"
)

var dedupeCommand = command{
	name: "dedupe", operands: "[FILE...]",
	summary: "Print the first line with each key, in order, in far less memory than the keys take",
	examples: `
  bloomfilter dedupe urls.txt
  tail -F events.log | bloomfilter dedupe -field 3 -separator ' ' -window 24h -state seen.bin`,
	setup: func(flags *flag.FlagSet) action {
		d := &deduper{
			plan:   planFlags(flags, 1e-9, "the `number` of distinct keys to make room for at first, in a window if there is one; it grows as needed (default 200k)"),
			funnel: funnelFlag(flags, "utf8"),
			keys:   keyFlags(flags, keepSpace),
		}
		flags.DurationVar(&d.window, "window", 0, "let a key through again one to two of these after it last passed: a `duration` such as 90s or 24h (default: never)")
		flags.Func("state", "a `file` that carries the keys from one run to the next", d.setState)
		return d.run
	},
}

const defaultDedupeKeys = 200_000

type deduper struct {
	*plan
	funnel *funnel
	keys   *keyFormat
	window time.Duration
	state  output
}

// A growingFilter is a ScalableFilter or a RotatingFilter.
type growingFilter interface {
	PutIfAbsentBatch(keys any, added []bool) error
	UnmarshalBinary(data []byte) error
	io.WriterTo
}

// setState refuses the empty name that an unset variable gives.
func (d *deduper) setState(path string) error {
	if path == "" {
		return errors.New("name a file")
	}
	d.state.path = path
	return nil
}

func (d *deduper) run(ctx context.Context, c console, operands []string) error {
	paths, err := inputPaths(operands)
	if err != nil {
		return err
	}
	seen, err := d.newFilter()
	if err != nil {
		return err
	}
	if d.state.path == "" {
		_, err := d.printFirstLines(ctx, c, paths, seen)
		return err
	}

	defer d.state.close()
	if err := d.loadState(ctx, c, paths, seen); err != nil {
		return err
	}
	// A signal ends the input, and nothing else: what was read is printed, and then saved.
	running, stop := d.state.untilSignal(ctx)
	defer stop()
	defer reportBrokenPipes()()
	c.stop = running.Done()
	ctx = context.WithoutCancel(ctx)
	allWritten, err := d.printFirstLines(ctx, c, paths, seen)
	if !allWritten {
		return fmt.Errorf("%w; %s is unchanged, so the next run will print this one's lines again", err, d.state.path)
	}
	if errors.Is(err, errStopped) {
		err = errors.New("interrupted; the state has every line that was printed")
	}
	return cmp.Or(replace(ctx, d.state.path, seen.WriteTo), err)
}

func (d *deduper) newFilter() (growingFilter, error) {
	if err := d.checkRate(); err != nil {
		return nil, err
	}
	if d.n < 0 {
		d.n = defaultDedupeKeys
	}
	if d.window == 0 {
		return bloomfilter.NewScalableFilter(d.n, d.rate)
	}
	return bloomfilter.NewRotatingFilter(d.n, d.rate, d.window)
}

// loadState locks the state file, and reads it unless it is missing or empty.
func (d *deduper) loadState(ctx context.Context, c console, paths []string, seen growingFilter) error {
	if err := d.state.openToUpdate(ctx, c, paths...); err != nil {
		return err
	}
	data, err := os.ReadFile(d.state.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	if err := seen.UnmarshalBinary(data); err != nil {
		return fmt.Errorf("%s is not the state of a run like this one; name another file or, if dedupe wrote this, give -window in every run or in none: %w", d.state.path, err)
	}
	return nil
}

// printFirstLines also reports whether every line that seen holds was written.
func (d *deduper) printFirstLines(ctx context.Context, c console, paths []string, seen growingFilter) (allWritten bool, err error) {
	d.keys.passesLines = true
	d.keys.anyBytes = true
	funnel := d.funnel.orUTF8()
	prepare := func(b *block) error {
		err := b.encodeKeys(funnel)
		b.hashKeys()
		return err
	}
	allWritten = true
	err = d.keys.stream(ctx, c, paths, prepare, func(b *block) error {
		if err := seen.PutIfAbsentBatch(b.digests, b.found); err != nil {
			allWritten = false
			return err
		}
		b.selectLines(true, true)
		err := writeLines(c.out, b.output)
		allWritten = err == nil
		return err
	})
	return allWritten, err
}
