package main

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

const (
	maxKeySize    = 1 << 20
	byteOrderMark = "\ufeff"

	// maxPassedLine is for the commands that print lines, whose keys may be a small part of them.
	maxPassedLine = 64 << 20
)

// A keyFormat reads key files as its flags say.
type keyFormat struct {
	space          *spaceRule
	column         string
	field          int  // from 1; 0 unless given
	givenSeparator rune // 0 unless given
	comment        string
	wholeLines     bool

	passesLines bool // for a command that prints lines: only a line's key can be wrong
	anyBytes    bool // whether a key need not be text
}

func keyFlags(flags *flag.FlagSet, defaultSpace spaceRule) *keyFormat {
	k := &keyFormat{space: &defaultSpace}
	choiceVar(flags, k.space, "space", "the `rule` for white space around a text key", string(defaultSpace), []spaceRule{refuseSpace, trimSpace, keepSpace})
	flags.StringVar(&k.column, "column", "", "take keys from the table column with this `name`, in any letter case")
	flags.Func("field", "take keys from the field with this `number`, from 1, in a table or log with no header", k.setField)
	flags.Func("separator", "the `character` between fields, or tab; with -field, a space stands for any run of blanks (default: what -column finds, or a comma for .csv and a tab for .tsv)", k.setSeparator)
	flags.StringVar(&k.comment, "comment", "", "take no key from lines that start with this `text`, such as '#'")
	flags.BoolVar(&k.wholeLines, "whole-lines", false, "take each line for one key, even with a tab or a comment in it, in quotes, or in a .csv or .tsv file")
	return k
}

func (k *keyFormat) setField(text string) error {
	field, err := parseCount(text)
	if err != nil || field < 1 {
		return errors.New("use a whole number, from 1")
	}
	k.field = field
	return nil
}

func (k *keyFormat) setSeparator(text string) error {
	if text == "tab" || text == `\t` {
		text = "\t"
	}
	separator, size := utf8.DecodeRuneInString(text)
	if size != len(text) || strings.ContainsRune("\x00\"\r\n\ufffd", separator) {
		return errors.New("use one character, such as ';', or tab")
	}
	k.givenSeparator = separator
	return nil
}

// check refuses flags that do not say how to read a file.
func (k *keyFormat) check(name string) error {
	switch {
	case k.column != "" && k.field != 0:
		return errors.New("give -column or -field, not both")
	case k.wholeLines && k.namesAPart():
		return errors.New("give -column or -field, or else -whole-lines, but not both")
	case k.field != 0 && k.givenSeparator == 0 && separatorOf(name) == 0:
		return fmt.Errorf("%s is not named .csv or .tsv, so -field needs -separator, such as ',' or tab, or ' ' for any blanks", name)
	}
	return nil
}

func (k *keyFormat) namesAPart() bool { return k.column != "" || k.field != 0 }

// takesWholeRecords is true of dedupe, unless it is given a column or a field.
func (k *keyFormat) takesWholeRecords() bool { return k.anyBytes && !k.namesAPart() }

func (k *keyFormat) splitsOnBlanks() bool { return k.field != 0 && k.givenSeparator == ' ' }

func (k *keyFormat) isTable(name string) bool {
	return !k.wholeLines && !k.splitsOnBlanks() && (k.namesAPart() || k.givenSeparator != 0 || separatorOf(name) != 0)
}

func (k *keyFormat) maxLine() int {
	if k.passesLines {
		return maxPassedLine
	}
	return maxKeySize
}

// separatorOf returns 0 unless a file is named as a table.
func separatorOf(name string) rune {
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")) {
	case ".csv":
		return ','
	case ".tsv":
		return '\t'
	}
	return 0
}
