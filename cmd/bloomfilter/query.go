//go:build go1.22
// +build go1.22

package main

import (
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
		return querier{funnelFlag(flags, "utf8, or what a Java stream records"), keyFlags(flags), loaderFlags(flags)}.run
	},
}

type querier struct {
	funnel *funnel
	keys   *keyFormat
	loader *loader
}

func (q querier) run(_ context.Context, c console, operands []string) error {
	if len(operands) == 0 {
		return errors.New("name the snapshot to query")
	}
	if len(operands) == 1 && operands[0] == "-" {
		return errors.New("the snapshot is on standard input, so give the keys as arguments")
	}
	s, err := q.loader.open(c, operands[0])
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.checkTakesKeys(); err != nil {
		return err
	}
	a := answers{snapshot: s, funnel: q.funnel, space: *q.keys.space}
	if known := true; a.funnel.name == "" {
		if a.funnel, known = recordedFunnel(s.javaFunnel); !known {
			return fmt.Errorf("%s records the Java funnel %q, which is not built in here; say how it encodes a key with -funnel (hex gives the exact bytes)", s.name, s.javaFunnel)
		}
	}
	send := func(keys keySource) error {
		err := keys(a.add)
		return cmp.Or(a.flush(c.out), err)
	}
	if len(operands) > 1 {
		err = send(q.keys.source(c, operands[1:], ""))
	} else {
		err = q.readKeys(c, func(b *block) error { return send(b.each) })
	}
	if err != nil {
		return err
	}
	c.progress.clear()
	if a.missed && s.ambiguous() && !s.legacy {
		fmt.Fprintln(c.err, "note: read as Guava's data; if the legacy Go library wrote it, add -legacy (inspect can tell which)")
	}
	if !a.found {
		return errNotFound
	}
	return nil
}

func (q querier) readKeys(c console, emit func(*block) error) error {
	if isTerminal(c.out) { // where the answers themselves show progress
		c.progress = nil
	}
	in, err := c.open("-", "querying")
	if err != nil {
		return err
	}
	return q.keys.read(in, emit)
}

type answers struct {
	*snapshot
	funnel        *funnel
	space         spaceRule
	sink          bloomfilter.Sink
	text          []byte
	found, missed bool
}

func (a *answers) add(key []byte) error {
	key, encoded, err := a.funnel.encode(key, a.space, &a.sink)
	if err != nil {
		return err
	}
	if a.holds(encoded) {
		a.found, a.text = true, append(a.text, "maybe\t"...)
	} else {
		a.missed, a.text = true, append(a.text, "absent\t"...)
	}
	if bytes.ContainsFunc(key, unicode.IsControl) { // which could forge a line or drive the terminal
		key = []byte(strconv.Quote(string(key)))
	}
	a.text = append(append(a.text, key...), '\n')
	return nil
}

// flush sends the answers so far, unless the file has changed under them.
func (a *answers) flush(out io.Writer) (err error) {
	if err = a.unchanged(); err == nil && len(a.text) > 0 {
		_, err = out.Write(a.text)
	}
	a.text = a.text[:0]
	return err
}
