//go:build go1.22
// +build go1.22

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
	setup: func(flags *flag.FlagSet) action {
		asJSON := flags.Bool("json", false, "print one run as JSON and exit")
		addr := flags.String("addr", "127.0.0.1:8080", "the `address` to serve on; port 0 picks a free one")
		defaults, given := defaultWorkload, map[string]string{}
		for _, p := range defaults.parameters() {
			usage := fmt.Sprintf("%s: %s (default %s)", p.Label, strings.Replace(p.Range(), "number", "`number`", 1), cmp.Or(p.Text(), "what the bits and hashes give"))
			flags.Func(strings.ReplaceAll(p.Name, "_", "-"), usage, func(text string) error {
				given[p.Name] = text
				return nil
			})
		}
		return func(ctx context.Context, c console, operands []string) error {
			if len(operands) > 0 {
				return errors.New("it takes only flags, such as -run-seconds 60")
			}
			w, err := defaults.with(given)
			if err != nil {
				return err
			} else if !*asJSON {
				return serveLab(ctx, c, *addr, w)
			}
			result, err := simulate(ctx, w, new(atomic.Int64))
			if err != nil {
				return err
			}
			return json.NewEncoder(c.out).Encode(result)
		}
	},
}
