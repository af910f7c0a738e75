package main

import (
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
	summary: "Describe a snapshot and, given keys that are in it, find its funnel and whether it is legacy; exit 1 if no funnel finds them all",
	examples: `
  bloomfilter inspect users.bf
  bloomfilter inspect -json users.bf
  bloomfilter inspect -keys known-users.txt users.bf`,
	setup: func(flags *flag.FlagSet) action {
		i := &inspector{keys: keyFlags(flags, refuseSpace), loader: loaderFlags(flags)}
		flags.BoolVar(&i.json, "json", false, "print JSON")
		flags.StringVar(&i.keyFile, "keys", "", "a `file` of keys known to be in the snapshot, or - for standard input")
		return i.run
	},
}

type inspector struct {
	keys    *keyFormat
	loader  *loader
	json    bool
	keyFile string
}

type report struct {
	Format     format   `json:"format"`
	Encodings  []string `json:"encodings,omitempty"`
	Strategy   string   `json:"strategy,omitempty"`
	JavaFunnel string   `json:"java_funnel,omitempty"`
	Legacy     bool     `json:"read_as_legacy"`
	bloomfilter.Stats
	Keys *diagnosis `json:"known_keys,omitempty"`
}

func (i *inspector) run(_ context.Context, c console, operands []string) error {
	if len(operands) == 0 {
		return errors.New("name the snapshot to inspect")
	}
	if operands[0] == "-" && i.keyFile == "-" {
		return errors.New("the snapshot is on standard input, so give the keys in a file")
	}
	s, err := i.loader.open(c, operands[0])
	if err != nil {
		return err
	}
	defer s.close()
	r := report{Format: s.format, Encodings: s.encodings, Strategy: s.strategy(), JavaFunnel: s.javaFunnel, Legacy: s.legacy, Stats: s.stats()}
	if len(operands) > 1 || i.keyFile != "" {
		r.Keys, err = diagnose(s, r.EstimatedFPP, i.keys.source(c, operands[1:], i.keyFile))
		if err != nil {
			return err
		}
	}
	if err := s.unchanged(); err != nil {
		return err
	}
	c.progress.clear()
	if err := i.print(c.out, r, s.ambiguous()); err != nil {
		return err
	}
	if r.Keys != nil && len(r.Keys.Matches) == 0 {
		return errNotFound
	}
	return nil
}

func (i *inspector) print(w io.Writer, r report, ambiguous bool) error {
	if !i.json {
		_, err := io.WriteString(w, r.text(ambiguous))
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// rows is a table of two columns.
type rows struct{ strings.Builder }

func (t *rows) add(name, format string, args ...any) {
	fmt.Fprintf(t, "%-17s%s\n", name, fmt.Sprintf(format, args...))
}

func (r report) text(ambiguous bool) string {
	var b rows
	row := b.add
	row("format", "%s", strings.Join(append(r.Encodings, string(r.Format)), " of "))
	switch {
	case r.Legacy:
		row("strategy", "%s, read as legacy data", r.Strategy)
	case ambiguous && r.Keys == nil:
		row("strategy", "%s (Guava's or legacy data: give some known keys to tell)", r.Strategy)
	case r.Strategy != "":
		row("strategy", "%s", r.Strategy)
	default:
		row("layers", "%d", r.Layers)
	}
	if f := funnelFor(r.JavaFunnel); f == nil {
		row("recorded funnel", "%q; query needs -funnel", r.JavaFunnel)
	} else if r.JavaFunnel != "" {
		row("recorded funnel", "%s, which is -funnel %s", r.JavaFunnel, f.name)
	}
	row("size", "%d bits (%d bytes), %d hash functions", r.Bits, r.Bytes, r.HashFunctions)
	row("fill", "%s", formatRate(r.FillRatio))
	if r.ApproximateCount == math.MaxInt64 {
		row("estimated count", "unknown: every bit is set")
	} else {
		row("estimated count", "%d", r.ApproximateCount)
	}
	row("estimated rate", "%s false positives", formatRate(r.EstimatedFPP))
	if r.Keys != nil {
		row("known keys", "%d", r.Keys.Count)
		for _, m := range r.Keys.Matches {
			row("funnel", "%s (in Java, %s); written by: %s", m.Funnel, m.Java, m.Loop)
		}
		row("verdict", "%s", r.Keys.Verdict)
	}
	return b.String()
}
