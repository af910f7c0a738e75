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
		u := &upgrader{
			output: outputFlags(flags, "replace a file that is no snapshot"),
			keys:   keyFlags(flags, refuseSpace),
			loader: &loader{limit: limitFlag(flags), legacy: true, index: -1, skip: -1},
		}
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
	rateBefore := filter.Stats().EstimatedFPP
	if err := u.checkNeed(c, s, rateBefore); err != nil {
		return err
	}
	if s.legacy {
		filter, err = filter.UpgradeLegacy()
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	if err := u.output.save(ctx, c, filter); err != nil {
		return err
	}
	messages := u.output.messages(c)
	if !s.legacy {
		fmt.Fprint(messages, "Guava already reads this filter, so it was copied as it is\n", funnelNote(filter))
	} else if u.keyFile == "" {
		fmt.Fprintln(messages, "nothing checked that this was legacy data; -keys does, and each needless upgrade doubles the rate")
	}
	fmt.Fprintf(messages, "false-positive rate: %s before, %s after\n", formatRate(rateBefore), formatRate(filter.Stats().EstimatedFPP))
	return nil
}

// checkNeed refuses a snapshot that the known keys, if any, do not show to be legacy data.
func (u *upgrader) checkNeed(c console, s *snapshot, rate float64) error {
	if u.keyFile == "" {
		return nil
	}
	d, err := diagnose(s, rate, u.keys.source(c, nil, u.keyFile))
	if err != nil {
		return err
	}
	if !d.needsUpgrade {
		return fmt.Errorf("%s is not upgraded, because the known keys show: %s", s.name, d.Verdict)
	}
	return nil
}
