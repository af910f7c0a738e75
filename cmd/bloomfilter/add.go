package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"sync/atomic"

	"github.com/bloomfilter/bloomfilter"
)

var addCommand = command{
	name: "add", operands: "SNAPSHOT [KEYS...]",
	summary: "Put keys from files, or standard input, into a snapshot that exists",
	examples: `
  bloomfilter add users.bf today.txt
  seq 1000 | bloomfilter add -funnel long ids.bf`,
	setup: func(flags *flag.FlagSet) action {
		a := &adder{snapshotAndKeys: snapshotAndKeyFlags(flags)}
		flags.BoolVar(&a.force, "force", false, "write the result even if it is overfilled")
		return a.run
	},
}

type adder struct {
	snapshotAndKeys
	force bool
}

func (a *adder) run(ctx context.Context, c console, operands []string) error {
	if len(operands) == 0 || operands[0] == "-" {
		return errors.New("name the snapshot file to add to")
	}
	paths, err := inputPaths(operands[1:])
	if err != nil {
		return err
	}
	out := &output{path: operands[0]}
	defer out.close()
	if err := out.openToUpdate(ctx, c, paths...); err != nil {
		return err
	}
	filter, note, err := a.load(c, out.path)
	if err != nil {
		return err
	}

	var keys, added atomic.Int64
	_, err = a.keys.readAll(ctx, c, paths, "adding keys", func(_ int, j job) error {
		if err := j.encodeKeys(a.funnel); err != nil {
			return err
		}
		changed, err := filter.PutBatch(j.keys)
		keys.Add(int64(len(j.keys)))
		added.Add(int64(changed))
		return err
	})
	if err != nil {
		return err
	}
	if added.Load() > 0 {
		if err := checkOverfill(filter, "build a larger one with -n"); err != nil && !a.force {
			return err
		}
		if err := out.save(ctx, c, filter); err != nil {
			return err
		}
	}
	c.progress.clear()
	fmt.Fprintf(c.out, "%d keys, of which %d are new, with a false-positive rate of %s\n", keys.Load(), added.Load(), formatRate(filter.Stats().EstimatedFPP))
	fmt.Fprint(c.err, note)
	return nil
}

// load reads the snapshot and settles the funnel. It refuses a file that would
// lose something by being written again.
func (a *adder) load(c console, path string) (filter *bloomfilter.BloomFilter, note string, err error) {
	s, err := a.loader.open(c, path)
	if err != nil {
		return nil, "", err
	}
	defer s.close()
	filter, err = s.decode()
	if err != nil {
		return nil, "", err
	}
	if s.format != writeToFormat || len(s.encodings) > 0 || a.loader.skip > 0 {
		return nil, "", fmt.Errorf("%s is more than a plain snapshot, and could not be written back as it is; make a plain one first, with merge -o NEW", s.name)
	}
	a.funnel, err = s.chooseFunnel(a.funnel)
	return filter, s.legacyNote(), err
}
