package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"unicode"
)

var queryCommand = command{
	name: "query", operands: "SNAPSHOT [KEY...]",
	summary: "Print maybe or absent for each key; exit 0 if any may be present, 1 if none, 2 on error",
	examples: `
  bloomfilter query users.bf alice bob
  bloomfilter query -funnel long ids.bf -- 42 -7
  bloomfilter query users.bf < candidates.txt`,
	setup: func(flags *flag.FlagSet) action { return lookupFlags(flags).query },
}

var filterCommand = command{
	name: "filter", operands: "SNAPSHOT [FILE...]",
	summary: "Print each line whose key may be in a snapshot; exit 0 if there is one, 1 if none, 2 on error",
	examples: `
  bloomfilter filter -field 1 -separator ' ' blocked.bf access.log
  bloomfilter filter -v -column email unsubscribed.bf contacts.csv`,
	setup: func(flags *flag.FlagSet) action {
		l := lookupFlags(flags)
		l.keys.passesLines = true
		flags.BoolVar(&l.invert, "v", false, "print the other lines instead")
		return l.filter
	},
}

// snapshotAndKeys says how to read a snapshot that exists, and the keys for it.
type snapshotAndKeys struct {
	funnel *funnel
	keys   *keyFormat
	loader *loader
}

func snapshotAndKeyFlags(flags *flag.FlagSet) snapshotAndKeys {
	return snapshotAndKeys{
		funnel: funnelFlag(flags, recordedOrUTF8),
		keys:   keyFlags(flags, refuseSpace),
		loader: loaderFlags(flags),
	}
}

// A lookup asks a snapshot about keys, for query or filter.
type lookup struct {
	snapshotAndKeys
	invert bool

	snapshot  *snapshot
	anyMissed atomic.Bool
	anyWanted atomic.Bool // a key that query found, or a line that filter printed
}

func lookupFlags(flags *flag.FlagSet) *lookup {
	return &lookup{snapshotAndKeys: snapshotAndKeyFlags(flags)}
}

func (l *lookup) query(ctx context.Context, c console, operands []string) error {
	if len(operands) == 0 {
		return errors.New("name the snapshot to query")
	}
	if len(operands) == 1 && operands[0] == "-" {
		return errors.New("the snapshot is on standard input, so give the keys as arguments")
	}
	prepare := func(b *block) error {
		err := l.ask(b)
		b.listAnswers()
		if slices.Contains(b.found, true) {
			l.anyWanted.Store(true)
		}
		return err
	}
	return l.run(c, operands[0], func(write func(*block) error) error {
		if len(operands) == 1 {
			return l.keys.stream(ctx, c, []string{"-"}, prepare, write)
		}
		b := l.keys.argumentBlock(operands[1:])
		err := prepare(b)
		return cmp.Or(write(b), err)
	})
}

func (l *lookup) filter(ctx context.Context, c console, operands []string) error {
	if len(operands) == 0 {
		return errors.New("name the snapshot to filter by")
	}
	paths, err := inputPaths(operands[1:])
	if err != nil {
		return err
	}
	if operands[0] == "-" && slices.Contains(paths, "-") {
		return errors.New("the snapshot is on standard input, so give the lines in a file")
	}
	prepare := func(b *block) error {
		err := l.ask(b)
		selected := b.selectLines(!l.invert, false)
		if selected > 0 {
			l.anyWanted.Store(true)
		}
		return err
	}
	return l.run(c, operands[0], func(write func(*block) error) error { return l.keys.stream(ctx, c, paths, prepare, write) })
}

// run opens the snapshot, and calls work with a function that writes a block's output.
func (l *lookup) run(c console, path string, work func(write func(*block) error) error) error {
	s, err := l.loader.open(c, path)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.checkTakesKeys(); err != nil {
		return err
	}
	l.snapshot = s
	l.funnel, err = s.chooseFunnel(l.funnel)
	if err != nil {
		return err
	}
	err = work(func(b *block) error {
		if err := s.unchanged(); err != nil { // or the answers could be wrong
			return err
		}
		return writeLines(c.out, b.output)
	})
	if err != nil {
		return err
	}
	c.progress.clear()
	if l.anyMissed.Load() {
		fmt.Fprint(c.err, s.legacyNote())
	}
	if !l.anyWanted.Load() {
		return errNotFound
	}
	return nil
}

// ask fills in found, as far as the first bad key.
func (l *lookup) ask(b *block) error {
	keyErr := b.encodeKeys(l.funnel)
	err := l.snapshot.lookUp(b.keys, b.found)
	if slices.Contains(b.found, false) {
		l.anyMissed.Store(true)
	}
	return cmp.Or(err, keyErr)
}

// listAnswers fills output with an answer, a tab and the key on each line.
func (b *block) listAnswers() {
	out := b.output[:0]
	found := b.found
	for i := range b.records {
		key := b.records[i].key
		if key == nil {
			continue
		}
		if found[0] {
			out = append(out, "maybe\t"...)
		} else {
			out = append(out, "absent\t"...)
		}
		found = found[1:]
		if hasControl(key) { // which could forge a line or drive the terminal
			out = strconv.AppendQuote(out, string(key))
		} else {
			out = append(out, key...)
		}
		out = append(out, '\n')
	}
	b.output = out
}

// hasControl decodes runes only from the first byte that is not printable ASCII.
func hasControl(text []byte) bool {
	for len(text) >= 8 && allPrintableASCII(binary.NativeEndian.Uint64(text)) {
		text = text[8:]
	}
	for i, b := range text {
		if b < ' ' || b > '~' {
			return bytes.ContainsFunc(text[i:], unicode.IsControl)
		}
	}
	return false
}

// allPrintableASCII reports whether eight bytes are all from ' ' to '~'.
func allPrintableASCII(eight uint64) bool {
	const eachByte = 0x0101010101010101
	belowSpace := eight - ' '*eachByte // sets the top bit of a byte below ' '
	aboveTilde := eight + eachByte     // and of DEL; larger bytes have it already
	return (eight|belowSpace|aboveTilde)&(0x80*eachByte) == 0
}
