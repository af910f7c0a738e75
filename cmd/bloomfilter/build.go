//go:build go1.22
// +build go1.22

package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/bloomfilter/bloomfilter"
)

var buildCommand = command{
	name: "build", operands: "-o OUT [KEYS]",
	summary: "Make a snapshot from a file, or standard input, with a key on each line",
	examples: `
  bloomfilter build -rate 0.001 -o users.bf users.txt
  seq 1000000 | bloomfilter build -n 1000000 -funnel long -o ids.bf`,
	setup: func(flags *flag.FlagSet) action {
		b := &builder{
			planned: -1, funnel: funnelFlag(flags), space: spaceFlag(flags), limit: limitFlag(flags), output: outputFlag(flags),
			strategy: choiceFlag(flags, "strategy", "Guava's `strategy`", strategies),
		}
		flags.Float64Var(&b.rate, "rate", 0.01, "the false-positive `rate`, above 0 and below 1")
		flags.Func("n", "size for this `number` of keys, and read them only once (default: count them first)", func(text string) (err error) {
			if b.planned, err = strconv.Atoi(text); err != nil || b.planned < 0 {
				return errors.New("use a whole number, 0 or more")
			}
			return nil
		})
		return b.run
	},
}

type strategy struct {
	name string
	bloomfilter.Strategy
}

func (s strategy) String() string { return s.name }

var strategies = []strategy{{"mitz64", &bloomfilter.Murur128Mitz64{}}, {"mitz32", &bloomfilter.Murur128Mitz32{}}}

type builder struct {
	planned  int // -1 until known
	rate     float64
	funnel   *funnel
	space    *spaceRule
	strategy *strategy
	limit    *limit
	output   *output
}

func (b *builder) run(ctx context.Context, c console, operands []string) error {
	if len(operands) > 1 {
		return errors.New("give one key file, or join several with cat")
	}
	if !(b.rate > 0 && b.rate < 1) {
		return fmt.Errorf("-rate is %v, and must be above 0 and below 1; 1%% is 0.01", b.rate)
	}
	if err := b.output.check(); err != nil {
		return err
	}
	path := append(operands, "-")[0]
	if sameFile(path, b.output.path) {
		return fmt.Errorf("-o would replace the key file %s; name another file", path)
	}
	in, err := c.open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	if b.planned < 0 {
		if in, err = b.count(c, in); err != nil {
			return err
		}
	}
	filter, err := bloomfilter.NewBloomFilterWithStrategyAndLimit(b.planned, b.rate, b.strategy.Strategy, int(*b.limit))
	if err != nil {
		return b.limit.explain(err)
	}
	count, err := b.fill(filter, lineKeys(in.name, c.progress.watch("adding keys", in), *b.space))
	if err != nil {
		return err
	}
	if err := b.output.save(ctx, c, filter); err != nil {
		return err
	}
	fmt.Fprintf(b.output.messages(c), "%d keys in %d bits, with a false-positive rate of %s\n", count, filter.BitSize(), percent(filter.ExpectedFPP()))
	return nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// count plans for the keys in an input, and returns it ready to be read again.
// What is not a regular file has to be kept in memory for that.
func (b *builder) count(c console, in input) (input, error) {
	r := c.progress.watch("counting keys", in)
	var kept blocks
	if in.size < 0 {
		r = io.TeeReader(r, &kept)
	}
	b.planned = 0
	err := lineKeys(in.name, r, *b.space)(func([]byte) error {
		b.planned++
		return nil
	})
	if err != nil {
		return in, err
	}
	if b.planned == 0 { // as a failed export leaves it, and every lookup would then miss
		return in, fmt.Errorf("%s has no keys; to make an empty snapshot, give its size with -n", in.name)
	}
	if in.size < 0 {
		return input{io.NopCloser(io.MultiReader(kept...)), in.name, -1}, nil
	}
	_, err = in.ReadCloser.(io.Seeker).Seek(0, io.SeekStart)
	return in, err
}

// blocks keeps what is written to it, without the copying of a growing buffer.
type blocks []io.Reader

func (b *blocks) Write(data []byte) (int, error) {
	*b = append(*b, bytes.NewReader(bytes.Clone(data)))
	return len(data), nil
}

// fill puts the keys in batches, and stops once they clearly overfill the filter.
func (b *builder) fill(filter *bloomfilter.BloomFilter, keys keySource) (count int, err error) {
	var sink bloomfilter.Sink
	var batch [][]byte
	flush := func() error {
		if _, err := filter.PutBatch(batch); err != nil {
			return err
		}
		count += len(batch)
		sink.Reset()
		batch = batch[:0]
		if rate := filter.ExpectedFPP(); count > b.planned && rate > 2*b.rate {
			return fmt.Errorf("%d keys, where -n planned for %d, take the false-positive rate to %s, over twice the %s requested; raise -n or leave it out",
				count, b.planned, percent(rate), percent(b.rate))
		}
		return nil
	}
	err = keys(func(key []byte) error {
		start := len(sink.Bytes())
		if _, err := b.funnel.encode(key, *b.space, &sink); err != nil {
			return err
		}
		// The sink only appends until it is reset, so earlier keys stay as they are.
		if batch = append(batch, sink.Bytes()[start:]); len(sink.Bytes()) >= 16<<10 {
			return flush()
		}
		return nil
	})
	if err == nil {
		err = flush()
	}
	return count, err
}
