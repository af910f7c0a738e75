//go:build go1.22
// +build go1.22

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
)

var upgradeCommand = command{
	name: "upgrade", operands: "-o OUT LEGACY",
	summary: "Convert a snapshot from the legacy Go library into one in which Guava finds every key",
	examples: `
  bloomfilter upgrade -o new.bf old.bf`,
	setup: func(flags *flag.FlagSet) action {
		output, loader := outputFlag(flags), &loader{limit: limitFlag(flags), legacy: true}
		return func(ctx context.Context, c console, paths []string) error {
			return upgrade(ctx, c, paths, loader, output)
		}
	},
}

func upgrade(ctx context.Context, c console, paths []string, loader *loader, output *output) error {
	if len(paths) != 1 {
		return errors.New("name one snapshot to upgrade")
	}
	if err := output.check(); err != nil {
		return err
	}
	old, err := loader.load(c, paths[0])
	if err != nil {
		return err
	}
	upgraded, err := old.UpgradeLegacy()
	if err != nil {
		return fmt.Errorf("%s: %w", paths[0], err)
	}
	if err := output.save(ctx, c, upgraded); err != nil {
		return err
	}
	if !old.IsLegacy() {
		fmt.Fprintln(output.messages(c), "Guava already reads this filter, so it was copied as it is")
	}
	fmt.Fprintf(output.messages(c), "false-positive rate: %s before, %s after\n", percent(old.ExpectedFPP()), percent(upgraded.ExpectedFPP()))
	return nil
}
