//go:build go1.22
// +build go1.22

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
	"unicode"

	"github.com/bloomfilter/bloomfilter"
)

var queryCommand = command{
	name: "query", operands: "SNAPSHOT [KEY...]",
	summary: "Print maybe or absent for each key; exit 0 if any may be present, 1 if none, 2 on error",
	examples: `
  bloomfilter query users.bf alice bob
  bloomfilter query -funnel long ids.bf -- 42 -7
  bloomfilter query users.bf < candidates.txt | grep ^absent | cut -f 2`,
	setup: func(flags *flag.FlagSet) action {
		return querier{funnelFlag(flags), spaceFlag(flags), loaderFlags(flags)}.run
	},
}

type querier struct {
	funnel *funnel
	space  *spaceRule
	loader *loader
}

func (q querier) run(_ context.Context, c console, operands []string) error {
	if len(operands) == 0 {
		return errors.New("name the snapshot to query")
	}
	if len(operands) == 1 && operands[0] == "-" {
		return errors.New("the snapshot is on standard input, so give the keys as arguments")
	}
	s, err := q.loader.load(c, operands[0])
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(c.out, 64<<10)
	keys := argumentKeys(operands[1:])
	if len(operands) == 1 {
		in := c.in
		if !isTerminal(c.out) { // where the answers themselves show progress
			in = io.TeeReader(in, c.progress.meter("querying", -1))
		}
		keys = lineKeys("standard input", flushFirst{out, in}, *q.space)
	}

	var sink bloomfilter.Sink
	var found, missed bool
	err = keys(func(key []byte) error {
		sink.Reset()
		key, err := q.funnel.encode(key, *q.space, &sink)
		if err != nil {
			return err
		}
		if s.MightContain(sink.Bytes()) {
			found = true
			out.WriteString("maybe\t")
		} else {
			missed = true
			out.WriteString("absent\t")
		}
		if bytes.ContainsFunc(key, unicode.IsControl) { // which could forge a line or drive the terminal
			key = []byte(strconv.Quote(string(key)))
		}
		out.Write(key)
		out.WriteByte('\n')
		return nil
	})
	if err := cmp.Or(out.Flush(), err); err != nil {
		return err
	}
	c.progress.clear()
	if missed && s.mayBeLegacy() {
		fmt.Fprintln(c.err, "note: read as Guava's data; if the legacy Go library wrote it, add -legacy (inspect can tell which)")
	}
	if !found {
		return errNoneFound
	}
	return nil
}

// flushFirst sends the answers so far before it waits for more keys.
type flushFirst struct {
	out *bufio.Writer
	in  io.Reader
}

func (f flushFirst) Read(data []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(data)
}
