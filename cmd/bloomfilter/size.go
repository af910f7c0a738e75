//go:build go1.22
// +build go1.22

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/bloomfilter/bloomfilter"
)

var sizeCommand = command{
	name: "size", operands: "-n KEYS",
	summary: "Print the bytes, hash count and true false-positive rate of a snapshot, without making it",
	examples: `
  bloomfilter size -n 300M -rate 0.001`,
	setup: func(flags *flag.FlagSet) action {
		p := planFlags(flags, "the `number` of keys, such as 100M, 1e8 or 100_000_000 (required)")
		return func(_ context.Context, c console, operands []string) error {
			if len(operands) > 0 || p.n < 0 {
				return errors.New("give the number of keys with -n, such as -n 300M")
			} else if err := p.checkRate(); err != nil {
				return err
			}
			full, err := bloomfilter.Estimate(p.n, p.rate)
			if err != nil {
				return err
			}
			var t rows
			t.add("snapshot", "%d bytes (%.1f MiB)", snapshotSize(full), float64(full.Bytes)/(1<<20))
			t.add("hash functions", "%d", full.HashFunctions)
			t.add("estimated rate", "%s false positives with %d keys", percent(full.EstimatedFPP), p.n)
			_, err = fmt.Fprint(c.out, t.String(), p.advice(full, p.n))
			return err
		}
	},
}

// A plan is the values of -n and -rate.
type plan struct {
	n    int // -1 until known
	rate float64
}

func planFlags(flags *flag.FlagSet, usage string) *plan {
	p := &plan{n: -1}
	flags.Float64Var(&p.rate, "rate", 0.01, "the false-positive `rate`, above 0 and below 1")
	flags.Func("n", usage, func(text string) (err error) {
		p.n, err = parseCount(text)
		return err
	})
	return p
}

func (p *plan) checkRate() error {
	if !(p.rate > 0 && p.rate < 1) {
		return fmt.Errorf("-rate is %v, and must be above 0 and below 1; 1%% is 0.01", p.rate)
	}
	return nil
}

// advice says which -n would meet the rate, if a filter with some keys is far off it.
func (p *plan) advice(got bloomfilter.Stats, keys int) string {
	if got.EstimatedFPP <= 2*p.rate {
		return ""
	}
	start := fmt.Sprintf("that is over twice the %s requested, because Guava's hashing falls short in so few bits; ", percent(p.rate))
	for n := max(p.n, 1); n > 0; n += 1 + n/20 {
		full, err := bloomfilter.Estimate(n, p.rate)
		if err != nil {
			break
		}
		// A filter that holds a share of its keys has at most that share of its rate.
		if full.EstimatedFPP*float64(keys)/float64(n) <= p.rate {
			return start + fmt.Sprintf("-n %d would meet it\n", n)
		}
	}
	return start + "no snapshot is large enough to meet it\n"
}

func snapshotSize(s bloomfilter.Stats) int64 { return headerSize + s.Bytes }
