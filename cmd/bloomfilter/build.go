package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/bloomfilter/bloomfilter"
)

var buildCommand = command{
	name: "build", operands: "-o OUT [KEYS...]",
	summary: "Make a snapshot from files, or standard input, with a key on each line or in a CSV column",
	examples: `
  bloomfilter build -rate 0.001 -o users.bf users.txt
  bloomfilter build -n 100M -column email -o users.bf export-*.csv.gz
  seq 1000000 | bloomfilter build -n 1M -funnel long -o ids.bf`,
	setup: func(flags *flag.FlagSet) action {
		b := &builder{
			plan:     planFlags(flags, 0.01, "size for this `number` of keys, such as 100M, and read them only once (default: count them first)"),
			funnel:   funnelFlag(flags, "utf8"),
			keys:     keyFlags(flags, refuseSpace),
			limit:    limitFlag(flags),
			output:   outputFlags(flags, "replace a file even if there are no keys, or if it is no snapshot"),
			strategy: choiceFlag(flags, "strategy", "Guava's `strategy`", strategies),
		}
		return b.run
	},
}

type strategy struct {
	name string
	bloomfilter.Strategy
}

func (s strategy) String() string { return s.name }

var strategies = []strategy{{"mitz64", &bloomfilter.Murur128Mitz64{}}, {"mitz32", &bloomfilter.Murur128Mitz32{}}}

type builder struct {
	*plan
	funnel   *funnel
	keys     *keyFormat
	strategy *strategy
	limit    *limit
	output   *output

	// kept has, for each worker, the digests of keys that came before the size was
	// known and cannot be read again.
	kept  [][][]bloomfilter.Digest
	count atomic.Int64 // of the keys put
}

// spareMemory may go to a filter for each core, which spares them sharing a lock.
const spareMemory = 128 << 20

func (b *builder) run(ctx context.Context, c console, operands []string) error {
	paths, err := inputPaths(operands)
	if err != nil {
		return err
	}
	if err := b.checkRate(); err != nil {
		return err
	}
	defer b.output.close()
	if err := b.output.open(ctx, c, paths...); err != nil {
		return err
	}
	b.funnel = b.funnel.orUTF8()
	b.kept = make([][][]bloomfilter.Digest, runtime.GOMAXPROCS(0))
	if b.n < 0 {
		paths, err = b.countKeys(ctx, c, paths)
		if err != nil {
			return err
		}
	}
	filter, err := b.fill(ctx, c, paths)
	if err != nil {
		return err
	}
	if b.count.Load() == 0 && b.output.replaces && !b.output.force { // as a failed export leaves it
		return fmt.Errorf("there are no keys, so %s is unchanged; to replace it with an empty snapshot, add -force", b.output.path)
	}
	if err := b.output.save(ctx, c, filter); err != nil {
		return err
	}
	b.report(b.output.messages(c), filter.Stats())
	return nil
}

func (b *builder) report(w io.Writer, stats bloomfilter.Stats) {
	count := int(b.count.Load())
	fmt.Fprintf(w, "%d keys in %d bits, with a false-positive rate of %s\n", count, stats.Bits, formatRate(stats.EstimatedFPP))
	if stats.EstimatedFPP > 2*b.rate && b.strategy.name == "mitz32" && stats.Bits > 1<<28 {
		fmt.Fprintf(w, "that is over twice the %s requested; -strategy mitz64 suits a filter this large\n", formatRate(b.rate))
		return
	}
	fmt.Fprint(w, b.advice(stats, min(count, b.n)))
}

// countKeys plans for the keys in the files, and returns the files to read again.
// Of the others it keeps the keys' digests, for as long as the limit allows.
func (b *builder) countKeys(ctx context.Context, c console, paths []string) ([]string, error) {
	var counted, kept atomic.Int64
	again, err := b.keys.readAll(ctx, c, paths, "counting keys", func(worker int, j job) error {
		if j.canReread {
			err := j.split()
			counted.Add(j.countKeys())
			return err
		}
		if err := j.encodeKeys(b.funnel); err != nil {
			return err
		}
		j.hashKeys()
		b.kept[worker] = append(b.kept[worker], slices.Clone(j.digests))
		return b.checkKept(kept.Add(int64(len(j.digests))))
	})
	if err != nil {
		return nil, err
	}
	b.n = int(counted.Load() + kept.Load())
	if b.n == 0 && !b.output.force {
		return nil, errors.New("the input has no keys; to make an empty snapshot, give its size with -n, and add -force to replace a file")
	}
	return again, nil
}

// checkKept counts each key as a byte at least, which bounds the memory at any rate.
func (b *builder) checkKept(keys int64) error {
	full, _ := bloomfilter.Estimate(int(keys), b.rate) // whose error fill reports
	if max(full.Bytes, keys) > int64(b.limit.bytes) {
		return fmt.Errorf("%d keys so far from a pipe or compressed file are too many for the limit of %d bytes; give their number with -n, or raise -max-bytes", keys, b.limit.bytes)
	}
	return nil
}

// newFilters returns a filter for each worker, as far as spareMemory allows.
func (b *builder) newFilters() ([]*bloomfilter.BloomFilter, error) {
	full, err := bloomfilter.Estimate(b.n, b.rate)
	if err != nil {
		return nil, err
	}
	if err := b.limit.checkKnown(snapshotSize(full)); err != nil {
		return nil, err
	}
	filters := make([]*bloomfilter.BloomFilter, min(int64(len(b.kept)), 1+spareMemory/full.Bytes))
	for i := range filters {
		filters[i], err = bloomfilter.NewBloomFilterWithStrategyAndLimit(b.n, b.rate, b.strategy.Strategy, math.MaxInt)
		if err != nil {
			return nil, err
		}
	}
	return filters, nil
}

// fill gives the same bits however the keys are shared out, since they are only ORed.
func (b *builder) fill(ctx context.Context, c console, paths []string) (*bloomfilter.BloomFilter, error) {
	filters, err := b.newFilters()
	if err != nil {
		return nil, err
	}
	inParallel(len(b.kept), func(worker int) {
		for _, digests := range b.kept[worker] {
			filters[worker%len(filters)].PutBatch(digests) // which takes any digests
			b.count.Add(int64(len(digests)))
		}
	})
	_, err = b.keys.readAll(ctx, c, paths, "adding keys", func(worker int, j job) error {
		if err := j.encodeKeys(b.funnel); err != nil {
			return err
		}
		filter := filters[worker%len(filters)]
		filter.PutBatch(j.keys) // which takes any bytes
		b.count.Add(int64(len(j.keys)))
		return b.checkFill(filter)
	})
	if err != nil {
		return nil, err
	}
	for _, other := range filters[1:] {
		if err := filters[0].Merge(other); err != nil {
			return nil, err
		}
	}
	return filters[0], b.checkFill(filters[0])
}

// checkFill stops the build once the keys clearly overfill the filter.
func (b *builder) checkFill(filter *bloomfilter.BloomFilter) error {
	if count := b.count.Load(); count > int64(b.n) && filter.ExpectedFPP() > 2*b.rate {
		return fmt.Errorf("%d keys, where -n planned for %d, take the false-positive rate to %s, over twice the %s requested; raise -n or leave it out",
			count, b.n, formatRate(filter.Stats().EstimatedFPP), formatRate(b.rate))
	}
	return nil
}
