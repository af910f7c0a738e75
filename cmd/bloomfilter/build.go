//go:build go1.22
// +build go1.22

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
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
			plan:   planFlags(flags, "size for this `number` of keys, such as 100M, and read them only once (default: count them first)"),
			funnel: funnelFlag(flags, "utf8"), keys: keyFlags(flags), limit: limitFlag(flags), output: outputFlag(flags),
			strategy: choiceFlag(flags, "strategy", "Guava's `strategy`", strategies),
		}
		flags.BoolVar(&b.force, "force", false, "replace a file even if there are no keys")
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
	force    bool

	workers []worker
	count   atomic.Int64 // of the keys put
}

// A worker is what one core uses.
type worker struct {
	filter  *bloomfilter.BloomFilter
	digests []bloomfilter.Digest
	kept    [][]bloomfilter.Digest // of keys that came before the size was known
}

// spareMemory may go to a filter for each core, which spares them sharing a lock.
const spareMemory = 128 << 20

func (b *builder) run(ctx context.Context, c console, paths []string) error {
	if len(paths) == 0 {
		paths = []string{"-"}
	} else if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return errors.New("standard input is named twice")
	}
	if b.funnel.name == "" {
		b.funnel = &funnels[0]
	}
	if err := b.checkRate(); err != nil {
		return err
	}
	defer b.output.close()
	err := b.output.open(ctx, c, paths...)
	b.workers = make([]worker, runtime.GOMAXPROCS(0))
	if b.n < 0 && err == nil {
		paths, err = b.countKeys(ctx, c, paths)
	}
	if err != nil {
		return err
	}
	filter, err := b.fill(ctx, c, paths)
	if err != nil {
		return err
	}
	count := int(b.count.Load())
	if count == 0 && b.output.replaces && !b.force { // as a failed export leaves it
		return fmt.Errorf("there are no keys, so %s is unchanged; to replace it with an empty snapshot, add -force", b.output.path)
	}
	if err := b.output.save(ctx, c, filter); err != nil {
		return err
	}
	stats := filter.Stats()
	fmt.Fprintf(b.output.messages(c), "%d keys in %d bits, with a false-positive rate of %s\n", count, stats.Bits, percent(stats.EstimatedFPP))
	if stats.EstimatedFPP > 2*b.rate && b.strategy.name == "mitz32" && stats.Bits > 1<<28 {
		fmt.Fprintf(b.output.messages(c), "that is over twice the %s requested; -strategy mitz64 suits a filter this large\n", percent(b.rate))
	} else {
		fmt.Fprint(b.output.messages(c), b.advice(stats, min(count, b.n)))
	}
	return nil
}

// countKeys plans for the keys in the files, and returns those to read again. Of
// the others it keeps the keys' digests, for as long as the limit allows.
func (b *builder) countKeys(ctx context.Context, c console, paths []string) ([]string, error) {
	var counted, kept atomic.Int64
	again, err := b.keys.readAll(ctx, c, paths, "counting keys", func(i int, j job) error {
		if j.again {
			var n int64
			defer func() { counted.Add(n) }()
			return j.each(func([]byte) error { n++; return nil })
		}
		digests, err := b.hash(&b.workers[i], j.block)
		if err != nil {
			return err
		}
		b.workers[i].kept = append(b.workers[i].kept, slices.Clone(digests))
		n := kept.Add(int64(len(digests)))
		// A byte a key is the least that counts, which bounds the memory at any rate.
		if full, _ := bloomfilter.Estimate(int(n), b.rate); max(full.Bytes, n) > int64(b.limit.bytes) {
			return fmt.Errorf("%d keys so far from a pipe or compressed file are too many for the limit of %d bytes; give their number with -n, or raise -max-bytes", n, b.limit.bytes)
		}
		return nil
	})
	if b.n = int(counted.Load() + kept.Load()); b.n == 0 && err == nil && !b.force {
		err = errors.New("the input has no keys; to make an empty snapshot, give its size with -n, and add -force to replace a file")
	}
	return again, err
}

func (b *builder) hash(w *worker, keys *block) ([]bloomfilter.Digest, error) {
	var sink bloomfilter.Sink
	digests, space := w.digests[:0], keys.space
	err := keys.each(func(key []byte) error {
		_, encoded, err := b.funnel.encode(key, space, &sink)
		d, _ := bloomfilter.DigestOf(encoded)
		digests = append(digests, d)
		return err
	})
	w.digests = digests
	return digests, err
}

// fill gives the same bits however the keys are shared out, since they are only ORed.
func (b *builder) fill(ctx context.Context, c console, paths []string) (*bloomfilter.BloomFilter, error) {
	full, err := bloomfilter.Estimate(b.n, b.rate)
	if err == nil {
		err = b.limit.check(snapshotSize(full), true)
	}
	if err != nil {
		return nil, err
	}
	filters := make([]*bloomfilter.BloomFilter, min(int64(len(b.workers)), 1+spareMemory/full.Bytes))
	for i := range filters {
		if filters[i], err = bloomfilter.NewBloomFilterWithStrategyAndLimit(b.n, b.rate, b.strategy.Strategy, math.MaxInt); err != nil {
			return nil, err
		}
	}
	var wg sync.WaitGroup
	for i := range b.workers {
		w := &b.workers[i]
		w.filter = filters[i%len(filters)]
		wg.Add(1)
		go func() {
			defer wg.Done()
			for _, digests := range w.kept {
				b.put(w.filter, digests)
			}
		}()
	}
	wg.Wait()
	if _, err := b.keys.readAll(ctx, c, paths, "adding keys", func(i int, j job) error {
		digests, err := b.hash(&b.workers[i], j.block)
		if err != nil {
			return err
		}
		b.put(b.workers[i].filter, digests)
		return b.checkFill(b.workers[i].filter)
	}); err != nil {
		return nil, err
	}
	for _, other := range filters[1:] {
		if err := filters[0].Merge(other); err != nil {
			return nil, err
		}
	}
	return filters[0], b.checkFill(filters[0])
}

func (b *builder) put(filter *bloomfilter.BloomFilter, digests []bloomfilter.Digest) {
	filter.PutBatch(digests) // which takes any digests
	b.count.Add(int64(len(digests)))
}

// checkFill stops the build once the keys clearly overfill the filter.
func (b *builder) checkFill(filter *bloomfilter.BloomFilter) error {
	if count := b.count.Load(); count > int64(b.n) && filter.ExpectedFPP() > 2*b.rate {
		return fmt.Errorf("%d keys, where -n planned for %d, take the false-positive rate to %s, over twice the %s requested; raise -n or leave it out",
			count, b.n, percent(filter.Stats().EstimatedFPP), percent(b.rate))
	}
	return nil
}
