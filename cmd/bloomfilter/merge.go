//go:build go1.22
// +build go1.22

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"runtime/debug"
)

var mergeCommand = command{
	name: "merge", operands: "-o OUT SNAPSHOT...",
	summary: "Join snapshots of the same strategy, size and hash count",
	examples: `
  bloomfilter merge -o all.bf shard-*.bf
  bloomfilter merge -max-bytes 1GiB -o all.bf all.bf today.bf`,
	setup: func(flags *flag.FlagSet) action {
		output, loader := outputFlag(flags), loaderFlags(flags)
		return func(ctx context.Context, c console, paths []string) error {
			return merge(ctx, c, paths, loader, output)
		}
	},
}

func merge(ctx context.Context, c console, paths []string, loader *loader, output *output) error {
	if len(paths) == 0 {
		return errors.New("name the snapshots to merge")
	}
	if err := output.check(); err != nil {
		return err
	}
	all, err := loader.load(c, paths[0])
	if err != nil {
		return err
	}
	for _, path := range paths[1:] {
		if all.Stats().Bytes > 1<<20 {
			debug.FreeOSMemory() // the last shard goes before the next one comes
		}
		shard, err := loader.load(c, path)
		if err != nil {
			return err
		}
		if err := all.Merge(shard.BloomFilter); err != nil {
			return fmt.Errorf("%s and %s: %w", paths[0], path, err)
		}
	}
	if err := output.save(ctx, c, all.BloomFilter); err != nil {
		return err
	}
	fmt.Fprintf(output.messages(c), "merged %d snapshots, with a false-positive rate of %s\n", len(paths), percent(all.ExpectedFPP()))
	if all.IsLegacy() {
		fmt.Fprintln(output.messages(c), "the result is still legacy data; upgrade it before Guava reads it")
	}
	return nil
}
