package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"
	"sync/atomic"
)

var labCommand = command{
	name:    "lab",
	summary: "Show what overfilling costs under four policies, on a local page or as JSON",
	examples: `
  bloomfilter lab
  bloomfilter lab -addr 127.0.0.1:0
  bloomfilter lab -json -expected-items 100k -false-positive-rate 0.001`,
	setup: func(flags *flag.FlagSet) action { return labFlags(flags).run },
}

// labOptions are the lab's flags.
type labOptions struct {
	json       bool
	address    string
	parameters map[string]string // those that were given, as text
}

func labFlags(flags *flag.FlagSet) *labOptions {
	o := &labOptions{parameters: map[string]string{}}
	flags.BoolVar(&o.json, "json", false, "print one run as JSON and exit")
	flags.StringVar(&o.address, "addr", "127.0.0.1:8080", "the `address` to serve on; port 0 picks a free one")
	defaults := defaultWorkload
	for _, p := range defaults.parameters() {
		valid := strings.Replace(p.Range(), "number", "`number`", 1)
		usage := fmt.Sprintf("%s: %s (default %s)", p.Label, valid, cmp.Or(p.Text(), "what the bits and hashes give"))
		flags.Func(strings.ReplaceAll(p.Name, "_", "-"), usage, func(text string) error {
			o.parameters[p.Name] = text
			return nil
		})
	}
	return o
}

func (o *labOptions) run(ctx context.Context, c console, operands []string) error {
	if len(operands) > 0 {
		return errors.New("it takes only flags, such as -run-seconds 60")
	}
	w, err := defaultWorkload.with(o.parameters)
	if err != nil {
		return err
	}
	if !o.json {
		return serveLab(ctx, c, o.address, w)
	}
	result, err := simulate(ctx, w, new(atomic.Int64))
	if err != nil {
		return err
	}
	return json.NewEncoder(c.out).Encode(result)
}
