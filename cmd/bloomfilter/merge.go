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
		m := &merger{
			output: outputFlags(flags, "write the result even if it is overfilled, or over a file that is no snapshot"),
			loader: loaderFlags(flags),
			funnel: funnelFlag(flags, "none; needed only to mix snapshots that record a funnel with ones that do not"),
		}
		return m.run
	},
}

type merger struct {
	output *output
	loader *loader
	funnel *funnel

	// The shards so far. Those that record a Java funnel are kept apart from the
	// others until the end.
	recorded, bare *bloomfilter.BloomFilter
	firstBareName  string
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
	all, err := m.joinBoth()
	if err != nil {
		return err
	}
	if err := checkOverfill(all, "build every shard with the same -n, the total over all shards"); err != nil && !m.output.force {
		return err
	}
	if err := m.output.save(ctx, c, all); err != nil {
		return err
	}
	messages := m.output.messages(c)
	fmt.Fprintf(messages, "merged %d snapshots, with a false-positive rate of %s\n", len(paths), formatRate(all.Stats().EstimatedFPP))
	fmt.Fprint(messages, funnelNote(all))
	if all.IsLegacy() {
		fmt.Fprintln(messages, "the result is still legacy data; upgrade it before Guava reads it")
	}
	return nil
}

func (m *merger) add(c console, path string) error {
	if sum := cmp.Or(m.recorded, m.bare); sum != nil && sum.SerializedSize() > 1<<20 {
		debug.FreeOSMemory() // the last shard goes before the next one comes
	}
	s, err := m.loader.open(c, path)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.checkFunnel(m.funnel); err != nil {
		return err
	}
	shard, err := s.decode()
	if err != nil {
		return err
	}
	sum := &m.recorded
	if shard.JavaFunnel() == "" {
		sum = &m.bare
		m.firstBareName = cmp.Or(m.firstBareName, s.name)
	}
	if *sum == nil {
		*sum = shard
		return nil
	}
	if err := (*sum).Merge(shard); err != nil {
		return fmt.Errorf("an earlier snapshot and %s: %w", s.name, err)
	}
	return nil
}

// joinBoth merges the shards that record no funnel into those that do.
func (m *merger) joinBoth() (*bloomfilter.BloomFilter, error) {
	if m.recorded == nil || m.bare == nil {
		return cmp.Or(m.recorded, m.bare), nil
	}
	if savesFunnel(m.recorded) && !m.bare.IsLegacy() {
		if m.funnel.name == "" {
			return nil, fmt.Errorf("%s does not record how its keys are encoded, and another snapshot has Java's %s; if both are the same, say so with -funnel", m.firstBareName, m.recorded.JavaFunnel())
		}
		withFunnel := m.recorded.Copy()
		if err := withFunnel.UnmarshalBinary(m.bare.ToBytes()); err != nil {
			return nil, err
		}
		m.bare = withFunnel
	}
	if err := m.recorded.Merge(m.bare); err != nil {
		return nil, fmt.Errorf("another snapshot and %s: %w", m.firstBareName, err)
	}
	return m.recorded, nil
}

// checkOverfill refuses a filter whose rate is over four times the one that it was
// sized for. At its planned size a filter is half full, so that rate is 2^-hashes.
func checkOverfill(filter *bloomfilter.BloomFilter, advice string) error {
	planned := math.Exp2(-float64(filter.HashCount()))
	if filter.ExpectedFPP() <= 4*planned {
		return nil
	}
	return fmt.Errorf("the keys overfill the filter: its false-positive rate would be %s, where it was sized for about %s; %s, or add -force",
		formatRate(filter.Stats().EstimatedFPP), formatRate(planned), advice)
}

// savesFunnel reports whether the library saves a filter's funnel after its snapshot.
func savesFunnel(filter *bloomfilter.BloomFilter) bool {
	if filter.JavaFunnel() == "" {
		return false
	}
	saved, err := filter.MarshalBinary()
	return err == nil && int64(len(saved)) > filter.SerializedSize()
}

// funnelNote says if query will need to be told what a Java stream recorded.
func funnelNote(filter *bloomfilter.BloomFilter) string {
	f := funnelFor(filter.JavaFunnel())
	if f == utf8Funnel || savesFunnel(filter) {
		return ""
	}
	return fmt.Sprintf("the result cannot record the Java funnel %q, so give query a -funnel that encodes keys as it does\n", filter.JavaFunnel())
}
