package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"regexp"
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
		literal = args[i+1:]
		args = args[:i]
	}
	for {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		if flags.NArg() == 0 {
			return append(operands, literal...), nil
		}
		operands = append(operands, flags.Arg(0))
		args = flags.Args()[1:]
	}
}

// eachOnce returns a silent set of the same flags, which refuses one that is given twice.
func eachOnce(flags *flag.FlagSet) *flag.FlagSet {
	once := flag.NewFlagSet(flags.Name(), flag.ContinueOnError)
	once.SetOutput(io.Discard)
	flags.VisitAll(func(f *flag.Flag) {
		declare := once.Func
		if value, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && value.IsBoolFlag() {
			declare = once.BoolFunc
		}
		given := false
		declare(f.Name, f.Usage, func(text string) error {
			if given {
				return errors.New("the flag is given twice, and takes one value")
			}
			given = true
			return flags.Set(f.Name, text)
		})
	})
	return once
}

// countVar declares a flag for a whole number, which is -1 unless it is given.
func countVar(flags *flag.FlagSet, n *int, name, usage string) {
	*n = -1
	flags.Func(name, usage, func(text string) (err error) {
		*n, err = parseCount(text)
		return err
	})
}

// choiceFlag declares a flag that selects one of choices, the first by default.
func choiceFlag[T fmt.Stringer](flags *flag.FlagSet, name, usage string, choices []T) *T {
	chosen := choices[0]
	choiceVar(flags, &chosen, name, usage, chosen.String(), choices)
	return &chosen
}

func choiceVar[T fmt.Stringer](flags *flag.FlagSet, chosen *T, name, usage, byDefault string, choices []T) {
	var names []string
	for _, choice := range choices {
		names = append(names, choice.String())
	}
	list := strings.Join(names, ", ")
	flags.Func(name, fmt.Sprintf("%s: %s (default %s)", usage, list, byDefault), func(text string) error {
		i := slices.Index(names, text)
		if i < 0 {
			return fmt.Errorf("use one of %s", list)
		}
		*chosen = choices[i]
		return nil
	})
}

var (
	countForm    = regexp.MustCompile(`^\+?\d+(_\d+)*(\.\d+)?(e\+?\d+|[kmg])?$`)
	groupedByDot = regexp.MustCompile(`^\+?[1-9]\d{0,2}\.\d{3}$`)
	exponents    = strings.NewReplacer("k", "e3", "m", "e6", "g", "e9", "_", "")
)

// parseCount reads a whole number such as 100M, 1.5e8 or 100_000_000.
func parseCount(text string) (int, error) {
	text = strings.ToLower(text)
	if groupedByDot.MatchString(text) {
		return 0, errors.New("the dot could mark decimals or thousands; write the number without it")
	}
	n, err := strconv.ParseFloat(exponents.Replace(text), 64)
	if err != nil || !countForm.MatchString(text) || n != math.Trunc(n) || n > min(1<<53, math.MaxInt) {
		return 0, errors.New("use a whole number, 0 or more, such as 5000, 100M, 1e8 or 100_000_000")
	}
	return int(n), nil
}

// A limit is the value of -max-bytes.
type limit struct {
	bytes int
	given bool
}

func limitFlag(flags *flag.FlagSet) *limit {
	l := &limit{bytes: bloomfilter.DefaultMaxSerializedSize}
	flags.Func("max-bytes", "the largest snapshot `size`, such as 500000, 256MiB or 2GiB (default: 64MiB from pipes and compressed input, else none)", l.set)
	return l
}

func (l *limit) set(text string) error {
	unit := 1
	for i, suffix := range []string{"KiB", "MiB", "GiB"} {
		if number, ok := strings.CutSuffix(text, suffix); ok {
			text = number
			unit = 1 << (10 * (i + 1))
			break
		}
	}
	n, err := parseCount(text)
	if err != nil || n < 1 || n > (math.MaxInt-1)/unit {
		return errors.New("use a positive whole number of bytes, KiB, MiB or GiB, such as 256MiB")
	}
	*l = limit{n * unit, true}
	return nil
}

// checkKnown is for a size that comes from -n, or is a regular file's own length.
// Only a limit that was given applies to that.
func (l *limit) checkKnown(size int64) error {
	if size > math.MaxInt {
		return fmt.Errorf("%d bytes is more than a 32-bit program can hold", size)
	}
	if l.given && size > int64(l.bytes) {
		return l.exceeded()
	}
	return nil
}

func (l *limit) exceeded() error {
	return fmt.Errorf("the snapshot is larger than %d bytes (the limit is -max-bytes)", l.bytes)
}
