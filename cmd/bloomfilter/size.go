package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"

	"github.com/bloomfilter/bloomfilter"
)

var sizeCommand = command{
	name: "size", operands: "-n KEYS",
	summary: "Print the bytes, hash count and true false-positive rate of a snapshot, without making it",
	examples: `
  bloomfilter size -n 300M -rate 0.001`,
	setup: func(flags *flag.FlagSet) action {
		return planFlags(flags, 0.01, "the `number` of keys, such as 100M, 1e8 or 100_000_000 (required)").printSize
	},
}

func (p *plan) printSize(_ context.Context, c console, operands []string) error {
	if len(operands) > 0 || p.n < 0 {
		return errors.New("give the number of keys with -n, such as -n 300M")
	}
	if err := p.checkRate(); err != nil {
		return err
	}
	full, err := bloomfilter.Estimate(p.n, p.rate)
	if err != nil {
		return err
	}
	var t rows
	t.add("snapshot", "%d bytes (%.1f MiB)", snapshotSize(full), float64(full.Bytes)/(1<<20))
	t.add("hash functions", "%d", full.HashFunctions)
	t.add("estimated rate", "%s false positives with %d keys", formatRate(full.EstimatedFPP), p.n)
	_, err = fmt.Fprint(c.out, t.String(), p.advice(full, p.n))
	return err
}

// A plan is the values of -n and -rate.
type plan struct {
	n    int // -1 until known
	rate float64
}

func planFlags(flags *flag.FlagSet, defaultRate float64, usage string) *plan {
	p := new(plan)
	flags.Float64Var(&p.rate, "rate", defaultRate, "the false-positive `rate`, above 0 and below 1")
	countVar(flags, &p.n, "n", usage)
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
	start := fmt.Sprintf("that is over twice the %s requested, because Guava's hashing falls short in so few bits; ", formatRate(p.rate))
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

// formatRate gives a percentage, or for a tiny rate a plain number such as 2.8e-8.
func formatRate(rate float64) string {
	percentage := fmt.Sprintf("%.3g%%", 100*rate)
	if !strings.Contains(percentage, "e-") {
		return percentage
	}
	return strings.Replace(fmt.Sprintf("%.2g", rate), "e-0", "e-", 1)
}
