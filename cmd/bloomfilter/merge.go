//go:build go1.22
// +build go1.22

package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"runtime/debug"

	"github.com/bloomfilter/bloomfilter"
)

var mergeCommand = command{
	name: "merge", operands: "-o OUT SNAPSHOT...",
	summary: "Join snapshots of the same strategy, size and hash count",
	examples: `
  bloomfilter merge -o all.bf shard-*.bf
  bloomfilter merge -o all.bf all.bf today.bf`,
	setup: func(flags *flag.FlagSet) action {
		m := &merger{output: outputFlag(flags), loader: loaderFlags(flags)}
		flags.BoolVar(&m.force, "force", false, "write the result even if it is overfilled")
		return m.run
	},
}

type merger struct {
	output *output
	loader *loader
	force  bool

	all        *bloomfilter.BloomFilter
	javaFunnel string // the first that is recorded
}

func (m *merger) run(ctx context.Context, c console, paths []string) error {
	if len(paths) == 0 {
		return errors.New("name the snapshots to merge")
	}
	defer m.output.close()
	if err := m.output.open(ctx, c); err != nil {
		return err
	}
	for _, path := range paths {
		if err := m.add(c, path); err != nil {
			return err
		}
	}
	// A filter at its planned size is half full, whatever the rate that it was planned for.
	rate, planned := m.all.Stats().EstimatedFPP, math.Exp2(-float64(m.all.HashCount()))
	if m.all.ExpectedFPP() > 4*planned && !m.force {
		return fmt.Errorf("the merged keys overfill the filter: its false-positive rate would be %s, where it was sized for about %s; "+
			"build every shard with the same -n, the total over all shards, or add -force", percent(rate), percent(planned))
	}
	if err := m.output.save(ctx, c, m.all); err != nil {
		return err
	}
	fmt.Fprintf(m.output.messages(c), "merged %d snapshots, with a false-positive rate of %s\n%s", len(paths), percent(rate), funnelNote(m.javaFunnel))
	if m.all.IsLegacy() {
		fmt.Fprintln(m.output.messages(c), "the result is still legacy data; upgrade it before Guava reads it")
	}
	return nil
}

func (m *merger) add(c console, path string) error {
	if m.all != nil && m.all.SerializedSize() > 1<<20 {
		debug.FreeOSMemory() // the last shard goes before the next one comes
	}
	s, err := m.loader.open(c, path)
	if err != nil {
		return err
	}
	defer s.close()
	if m.javaFunnel = cmp.Or(m.javaFunnel, s.javaFunnel); s.javaFunnel != "" && s.javaFunnel != m.javaFunnel {
		return fmt.Errorf("%s has the Java funnel %q, and an earlier snapshot has %q", s.name, s.javaFunnel, m.javaFunnel)
	}
	shard, err := s.decode()
	if err != nil {
		return err
	} else if m.all == nil {
		m.all = shard
	} else if err := m.all.Merge(shard); err != nil {
		return fmt.Errorf("the first snapshot and %s: %w", s.name, err)
	}
	return nil
}

// funnelNote says what writing a snapshot has left out.
func funnelNote(javaFunnel string) string {
	if f, known := recordedFunnel(javaFunnel); known && f.name != "utf8" {
		return "the result does not record its funnel, so query it with -funnel " + f.name + "\n"
	}
	return ""
}
