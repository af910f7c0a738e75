//go:build go1.22
// +build go1.22

package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"
)

var labCommand = command{
	name:    "lab",
	summary: "Show what overfilling costs under four policies, on a local page or as JSON",
	examples: `
  bloomfilter lab
  bloomfilter lab -addr 127.0.0.1:0
  bloomfilter lab -json -expected-items 100000 -run-seconds 60`,
	setup: func(flags *flag.FlagSet) action {
		asJSON := flags.Bool("json", false, "print one run as JSON and exit")
		addr := flags.String("addr", "127.0.0.1:8080", "the `address` to serve on; port 0 picks a free one")
		w := defaultWorkload()
		for _, p := range w.parameters() {
			usage := fmt.Sprintf("%s: a `number` from %d to %d (default %d)", p.Label, p.Min, p.Max, *p.Value)
			flags.Func(strings.ReplaceAll(p.Name, "_", "-"), usage, p.set)
		}
		return func(ctx context.Context, c console, operands []string) error {
			if len(operands) > 0 {
				return errors.New("it takes only flags, such as -run-seconds 60")
			}
			if !*asJSON {
				return serveLab(ctx, c, *addr, w)
			}
			result, err := simulate(ctx, w)
			if err != nil {
				return err
			}
			return json.NewEncoder(c.out).Encode(result)
		}
	},
}
