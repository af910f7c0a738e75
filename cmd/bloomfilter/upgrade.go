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
	name: "upgrade", operands: "-keys KNOWN -o OUT LEGACY",
	summary: "Convert a snapshot from the legacy Go library into one in which Guava finds every key",
	examples: `
  bloomfilter upgrade -keys known.txt -o new.bf old.bf`,
	setup: func(flags *flag.FlagSet) action {
		u := &upgrader{output: outputFlag(flags), keys: keyFlags(flags), loader: &loader{limit: limitFlag(flags), legacy: true, index: -1}}
		flags.StringVar(&u.keyFile, "keys", "", "a `file` of keys known to be in the snapshot, to check first that it needs upgrading")
		return u.run
	},
}

type upgrader struct {
	output  *output
	loader  *loader
	keys    *keyFormat
	keyFile string
}

func (u *upgrader) run(ctx context.Context, c console, paths []string) error {
	if len(paths) != 1 {
		return errors.New("name one snapshot to upgrade")
	}
	defer u.output.close()
	if err := u.output.open(ctx, c, u.keyFile); err != nil {
		return err
	}
	s, err := u.loader.open(c, paths[0])
	if err != nil {
		return err
	}
	defer s.close()
	filter, err := s.decode()
	if err != nil {
		return err
	}
	before := filter.Stats()
	if u.keyFile != "" {
		d, err := diagnose(s, before.EstimatedFPP, u.keys.source(c, nil, u.keyFile), *u.keys.space)
		if err != nil {
			return err
		} else if !d.needsUpgrade {
			return fmt.Errorf("%s is not upgraded, because the known keys show: %s", s.name, d.Verdict)
		}
	}
	note := "Guava already reads this filter, so it was copied as it is\n" + funnelNote(s.javaFunnel)
	if s.legacy {
		if filter, err = filter.UpgradeLegacy(); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		if note = ""; u.keyFile == "" {
			note = "nothing checked that this was legacy data; -keys does, and each needless upgrade doubles the rate\n"
		}
	}
	if err := u.output.save(ctx, c, filter); err != nil {
		return err
	}
	fmt.Fprintf(u.output.messages(c), "%sfalse-positive rate: %s before, %s after\n", note, percent(before.EstimatedFPP), percent(filter.Stats().EstimatedFPP))
	return nil
}
