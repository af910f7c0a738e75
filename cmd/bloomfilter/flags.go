//go:build go1.22
// +build go1.22

package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bloomfilter/bloomfilter"
)

// parseAnywhere parses flags before, between and after operands. Whatever
// follows "--" is an operand.
func parseAnywhere(flags *flag.FlagSet, args []string) (operands []string, err error) {
	var literal []string
	if i := slices.Index(args, "--"); i >= 0 {
		args, literal = args[:i], args[i+1:]
	}
	for {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		if flags.NArg() == 0 {
			return append(operands, literal...), nil
		}
		operands, args = append(operands, flags.Arg(0)), flags.Args()[1:]
	}
}

// choiceFlag declares a flag that selects one of choices, the first by default.
func choiceFlag[T fmt.Stringer](flags *flag.FlagSet, name, usage string, choices []T) *T {
	var names []string
	for _, choice := range choices {
		names = append(names, choice.String())
	}
	chosen, list := choices[0], strings.Join(names, ", ")
	flags.Func(name, fmt.Sprintf("%s: %s (default %s)", usage, list, names[0]), func(text string) error {
		i := slices.Index(names, text)
		if i < 0 {
			return fmt.Errorf("use one of %s", list)
		}
		chosen = choices[i]
		return nil
	})
	return &chosen
}

// A limit is the value of -max-bytes.
type limit int

func limitFlag(flags *flag.FlagSet) *limit {
	l := limit(bloomfilter.DefaultMaxSerializedSize)
	flags.Func("max-bytes", "the largest snapshot `size`, such as 500000, 256MiB or 2GiB (default 64MiB)", l.set)
	return &l
}

func (l *limit) set(text string) error {
	unit := 1
	for i, suffix := range []string{"KiB", "MiB", "GiB"} {
		if number, ok := strings.CutSuffix(text, suffix); ok {
			text, unit = number, 1<<(10*(i+1))
			break
		}
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > (math.MaxInt-1)/unit {
		return errors.New("use a positive whole number of bytes, KiB, MiB or GiB, such as 256MiB")
	}
	*l = limit(n * unit)
	return nil
}

// explain names the flag in an error about the limit.
func (limit) explain(err error) error {
	if errors.Is(err, bloomfilter.ErrTooLarge) {
		return fmt.Errorf("%w (the limit is -max-bytes)", err)
	}
	return err
}
