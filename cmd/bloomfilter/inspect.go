//go:build go1.22
// +build go1.22

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/bloomfilter/bloomfilter"
)

var inspectCommand = command{
	name: "inspect", operands: "SNAPSHOT [KNOWN-KEY...]",
	summary: "Describe a snapshot and, given keys that are in it, find its funnel and whether it is legacy",
	examples: `
  bloomfilter inspect users.bf
  bloomfilter inspect -json users.bf
  bloomfilter inspect -keys known-users.txt users.bf`,
	setup: func(flags *flag.FlagSet) action {
		i := &inspector{space: spaceFlag(flags), loader: loaderFlags(flags)}
		flags.BoolVar(&i.json, "json", false, "print JSON")
		flags.StringVar(&i.keyFile, "keys", "", "a `file` of keys known to be in the snapshot, or - for standard input")
		return i.run
	},
}

type inspector struct {
	space   *spaceRule
	loader  *loader
	json    bool
	keyFile string
}

type report struct {
	Format   format `json:"format"`
	Strategy string `json:"strategy"`
	Legacy   bool   `json:"read_as_legacy"`
	bloomfilter.Stats
	Keys *diagnosis `json:"known_keys,omitempty"`
}

func (i *inspector) run(_ context.Context, c console, operands []string) error {
	if len(operands) == 0 {
		return errors.New("name the snapshot to inspect")
	}
	s, err := i.loader.load(c, operands[0])
	if err != nil {
		return err
	}
	r := report{Format: s.format, Strategy: s.Strategy().String(), Legacy: s.IsLegacy(), Stats: s.Stats()}
	if len(operands) > 1 || i.keyFile != "" {
		keys, err := i.knownKeys(c, operands[1:])
		if err != nil {
			return err
		}
		if r.Keys, err = diagnose(s, keys, *i.space); err != nil {
			return err
		}
	}
	c.progress.clear()
	if i.json {
		encoder := json.NewEncoder(c.out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	}
	_, err = io.WriteString(c.out, r.text(s.mayBeLegacy()))
	return err
}

func (i *inspector) knownKeys(c console, args []string) (keys [][]byte, err error) {
	sources := []keySource{argumentKeys(args)}
	if i.keyFile != "" {
		in, err := c.open(i.keyFile)
		if err != nil {
			return nil, err
		}
		defer in.Close()
		sources = append(sources, lineKeys(in.name, c.progress.watch("reading keys", in), *i.space))
	}
	var sink bloomfilter.Sink
	for _, source := range sources {
		if err := source(func(key []byte) error {
			sink.Reset()
			key, err := funnels[0].encode(key, *i.space, &sink)
			keys = append(keys, bytes.Clone(key))
			return err
		}); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

func (r report) text(mayBeLegacy bool) string {
	var b strings.Builder
	row := func(name, format string, args ...any) {
		fmt.Fprintf(&b, "%-17s%s\n", name, fmt.Sprintf(format, args...))
	}
	note := ""
	if r.Legacy {
		note = ", read as legacy data"
	} else if mayBeLegacy && r.Keys == nil {
		note = " (Guava's or legacy data: give some known keys to tell)"
	}
	row("format", "%s", r.Format)
	row("strategy", "%s%s", r.Strategy, note)
	row("size", "%d bits (%d bytes), %d hash functions", r.Bits, r.Bytes, r.HashFunctions)
	row("fill", "%s", percent(r.FillRatio))
	if r.ApproximateCount == math.MaxInt64 {
		row("estimated count", "unknown: every bit is set")
	} else {
		row("estimated count", "%d", r.ApproximateCount)
	}
	row("estimated rate", "%s false positives", percent(r.EstimatedFPP))
	if r.Keys != nil {
		row("known keys", "%d", r.Keys.Count)
		for _, m := range r.Keys.Matches {
			row("funnel", "%s, Java's %s; probe loop: %s", m.Funnel, m.Java, m.Loop)
		}
		row("verdict", "%s", r.Keys.Verdict)
	}
	return b.String()
}
