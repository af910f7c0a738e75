// Command bloomfilter builds, queries, inspects and merges Guava Bloom filter
// snapshots, filters lines by them, drops repeated lines, and simulates what happens
// when a filter overfills. Run "bloomfilter -h" for examples.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// A console is a command's standard streams.
type console struct {
	in       io.Reader
	out, err io.Writer
	progress *progress
	stop     <-chan struct{} // if it is not nil, input ends when it is closed
}

// A command declares its flags, and returns what to run once they are parsed.
type command struct {
	name, operands, summary, examples string
	setup                             func(*flag.FlagSet) action
}

type action func(ctx context.Context, c console, operands []string) error

var commands = []command{
	buildCommand, addCommand, queryCommand, filterCommand, dedupeCommand, inspectCommand,
	mergeCommand, upgradeCommand, sizeCommand, labCommand, versionCommand,
}

// errNotFound is the way to exit with status 1.
var errNotFound = errors.New("not found")

func main() {
	os.Exit(run(context.Background(), console{in: os.Stdin, out: os.Stdout, err: os.Stderr, progress: newProgress(os.Stderr)}, os.Args[1:]))
}

func run(ctx context.Context, c console, args []string) (status int) {
	if len(args) == 0 {
		printOverview(c.err)
		return 2
	}
	if args[0] == "help" && len(args) > 1 {
		args = []string{args[1], "-h"}
	}
	name := args[0]
	switch name {
	case "help", "-h", "-help", "--help":
		printOverview(c.out)
		return 0
	case "-version", "--version":
		name = "version"
	}
	i := slices.IndexFunc(commands, func(cmd command) bool { return cmd.name == name })
	if i < 0 {
		fmt.Fprintf(c.err, "bloomfilter: %q is not a command; the command comes first, and \"bloomfilter -h\" lists them\n", name)
		return 2
	}
	err := commands[i].run(ctx, c, args[1:])
	c.progress.clear()
	switch err {
	case nil:
		return 0
	case errNotFound:
		return 1
	}
	fmt.Fprintf(c.err, "bloomfilter %s: %s\n", name, strings.ReplaceAll(err.Error(), "bloomfilter: ", ""))
	return 2
}

func (cmd command) run(ctx context.Context, c console, args []string) error {
	flags := flag.NewFlagSet(cmd.name, flag.ContinueOnError)
	act := cmd.setup(flags)
	operands, err := parseAnywhere(eachOnce(flags), args)
	if err == flag.ErrHelp {
		fmt.Fprintf(c.out, "Usage: bloomfilter %s [flags] %s\n\n%s.\n\nExamples:%s\n\nFlags:\n", cmd.name, cmd.operands, cmd.summary, cmd.examples)
		flags.SetOutput(c.out)
		flags.PrintDefaults()
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w\nSee \"bloomfilter %s -h\". Put -- before keys or file names that start with a dash", err, cmd.name)
	}
	return catchFaults(func() error { return act(ctx, c, operands) })
}

func printOverview(w io.Writer) {
	fmt.Fprint(w, "Usage: bloomfilter COMMAND [flags] [arguments]\n\nWorks with the Bloom filter snapshots of Java's Guava.\n\n")
	for _, cmd := range commands {
		fmt.Fprintf(w, "  %-8s %s\n", cmd.name, cmd.summary)
	}
	fmt.Fprint(w, "\nExamples:\n")
	for _, cmd := range commands {
		fmt.Fprintln(w, strings.Split(cmd.examples, "\n")[1])
	}
	fmt.Fprint(w, "\n\"bloomfilter COMMAND -h\" has each command's flags and more examples.\n")
}
