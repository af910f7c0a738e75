package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bloomfilter/bloomfilter"
)

var dialectRounds = flag.Int("dialects", 300, "how many files TestRandomDialects draws")

// A drawnFile is some keys as a program or a person might save them.
type drawnFile struct {
	name      string
	separator string // "" for a list, and a space for a log
	hasHeader bool
	columns   int
	keyPlace  int
	quotesAll bool
	padding   string // after each separator
	ending    string
	encoding  string

	flags   [][]string // the right ones, each with its value
	records []drawnRecord
}

type drawnRecord struct {
	text      string // without its ending
	key       string // "" if it has none
	isHeading bool
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func drawFile(random *rand.Rand) *drawnFile {
	f := &drawnFile{
		separator: pick(random, "", " ", ",", ",", ";", "\t", "|"),
		ending:    pick(random, "\n", "\n", "\n", "\r\n", "\r\n", "\r"),
		encoding:  pick(random, "UTF-8", "UTF-8", "UTF-8", "UTF-8", "UTF-8 with a mark", "UTF-16", "UTF-16LE", "Latin-1"),
		name:      "k.txt",
		columns:   1,
	}
	if f.separator != "" {
		f.columns = 1 + random.IntN(4)
		f.keyPlace = random.IntN(f.columns)
	}
	if f.isTable() {
		f.name = pick(random, "k.txt", "k.csv", map[bool]string{true: "k.tsv", false: "k.csv"}[f.separator == "\t"])
		f.hasHeader = random.IntN(2) == 0
		f.quotesAll = random.IntN(3) == 0
		f.padding = pick(random, "", "", " ")
	}
	hasComments := random.IntN(3) == 0
	f.drawRecords(random, hasComments)
	f.chooseFlags(hasComments)
	return f
}

func (f *drawnFile) isTable() bool { return f.separator != "" && f.separator != " " }

func (f *drawnFile) drawRecords(random *rand.Rand, hasComments bool) {
	if f.hasHeader {
		for range random.IntN(3) {
			f.records = append(f.records, drawnRecord{text: pick(random, "Export of 2024", "", `The "big" list, by Al`), isHeading: true})
		}
		names := []string{"id", "name", "note", "city"}[:f.columns]
		names[f.keyPlace] = "Email"
		f.records = append(f.records, drawnRecord{text: f.row(names), isHeading: true})
	}
	var keys []string
	for range 3 + random.IntN(6) {
		switch {
		case hasComments && random.IntN(3) == 0:
			f.records = append(f.records, drawnRecord{text: pick(random, "# a comment", "#x,y;z", `# 12" vinyl`)})
		case random.IntN(8) == 0:
			f.records = append(f.records, drawnRecord{})
		}
		cells := make([]string, f.columns)
		for i := range cells {
			cells[i] = f.drawCell(random, i == f.keyPlace)
		}
		if len(keys) > 0 && random.IntN(4) == 0 {
			cells[f.keyPlace] = pick(random, keys...)
		}
		keys = append(keys, cells[f.keyPlace])
		f.records = append(f.records, drawnRecord{text: f.row(cells), key: cells[f.keyPlace]})
	}
}

func (f *drawnFile) drawCell(random *rand.Rand, isKey bool) string {
	insides := []string{"", "", "@", "é", ",", ";", `"`}
	if f.separator != " " {
		insides = append(insides, " ", ", ")
	}
	if f.isTable() && f.columns > 1 { // in one column, these could be a separator or another row
		insides = append(insides, "\n", "\t")
	}
	if f.isTable() && !isKey && random.IntN(6) == 0 {
		return ""
	}
	return fmt.Sprintf("k%s%d", pick(random, insides...), random.IntN(1000))
}

func (f *drawnFile) row(cells []string) string {
	cells = slices.Clone(cells)
	for i, cell := range cells {
		if f.isTable() && (f.quotesAll || strings.ContainsAny(cell, f.separator+"\"\n")) {
			cells[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
	}
	return strings.Join(cells, f.separator+f.padding)
}

func (f *drawnFile) chooseFlags(hasComments bool) {
	switch {
	case f.hasHeader:
		f.flags = append(f.flags, []string{"-column", "email"})
	case f.separator != "":
		f.flags = append(f.flags, []string{"-field", fmt.Sprint(f.keyPlace + 1)})
	}
	if f.separator != "" {
		f.flags = append(f.flags, []string{"-separator", f.separator})
	}
	if f.padding != "" {
		f.flags = append(f.flags, []string{"-space", "trim"})
	}
	if hasComments {
		f.flags = append(f.flags, []string{"-comment", "#"})
	}
}

// text gives the records that keep accepts, as the file has them.
func (f *drawnFile) text(keep func(drawnRecord) bool) string {
	var b strings.Builder
	for i, r := range f.records {
		if !keep(r) {
			continue
		}
		if i == 0 && f.encoding == "UTF-8 with a mark" {
			b.WriteString(byteOrderMark)
		}
		b.WriteString(strings.ReplaceAll(r.text+"\n", "\n", f.ending))
	}
	charset, isOther := map[string]bloomfilter.Charset{"UTF-16": bloomfilter.UTF16, "UTF-16LE": bloomfilter.UTF16LE, "Latin-1": bloomfilter.ISO88591}[f.encoding]
	if isOther {
		return string(new(bloomfilter.Sink).PutString(b.String(), charset).Bytes())
	}
	return b.String()
}

func (f *drawnFile) isSupported() bool {
	return f.ending != "\r" && strings.HasPrefix(f.encoding, "UTF-8")
}

// A check is a command, and what it must print.
type check struct {
	args []string
	want string
}

// checks works out the exact results from the keys, with the library alone.
func (f *drawnFile) checks(t *testing.T) []check {
	newFilter := func() *bloomfilter.BloomFilter {
		filter, err := bloomfilter.NewBloomFilter(1000, 1e-9)
		must(t, err)
		return filter
	}
	all, some := newFilter(), newFilter()
	inSome := map[string]bool{}
	for i, r := range f.records {
		if r.key != "" {
			all.Put(r.key)
		}
		if r.key != "" && i%2 == 0 {
			some.Put(r.key)
			inSome[r.key] = true
		}
	}
	seen := map[string]bool{}
	isFirst := func(r drawnRecord) bool {
		repeats := seen[r.key]
		seen[r.key] = r.key != ""
		return !repeats
	}
	snapshot := tempFile(t, string(some.ToBytes()))
	return []check{
		{[]string{"build", "-n", "1000", "-rate", "1e-9", "-o", "-"}, string(all.ToBytes())},
		{[]string{"filter", snapshot}, f.text(func(r drawnRecord) bool { return r.isHeading || inSome[r.key] })},
		{[]string{"filter", "-v", snapshot}, f.text(func(r drawnRecord) bool { return !inSome[r.key] })},
		{[]string{"dedupe", "-n", "10"}, f.text(isFirst)},
	}
}

// A mistake is one flag that is left out, or has another value.
type mistake struct{ flag, value string }

func (f *drawnFile) mistakes() []mistake {
	typos := map[string][]string{
		"-column": {"mail"}, "-field": {fmt.Sprint(f.columns + 1)}, "-separator": {",", ";", "\t", " "}, "-space": {"error"}, "-comment": {"//"},
	}
	var all []mistake
	for _, flag := range f.flags {
		for _, value := range append(typos[flag[0]], "") {
			if value != flag[1] {
				all = append(all, mistake{flag[0], value})
			}
		}
	}
	return all
}

func (f *drawnFile) flagsWith(m mistake) (args []string) {
	for _, flag := range f.flags {
		if flag[0] != m.flag {
			args = append(args, flag...)
		} else if m.value != "" {
			args = append(args, m.flag, m.value)
		}
	}
	return args
}

// cannotTell says why no reader could notice a mistake. The file is then a sound one of another dialect.
func (f *drawnFile) cannotTell(m mistake, command string) string {
	namesNoPart := m.value == "" && (m.flag == "-column" || m.flag == "-field")
	switch {
	case m.flag == "-comment":
		return "a line that starts with # may be a row"
	case namesNoPart && command == "dedupe":
		return "it is asked for whole rows"
	case namesNoPart && f.columns == 1:
		return "the header may be a key"
	case m.flag == "-separator" && !f.hasHeader && (m.value != "" || f.separator == "|" || f.everyRowHas(",")):
		return "with no header, a separator may be text, and text a separator"
	}
	return ""
}

func (f *drawnFile) everyRowHas(text string) bool {
	return !slices.ContainsFunc(f.records, func(r drawnRecord) bool { return r.key != "" && !strings.Contains(r.text, text) })
}

// With the right flags every result is exact. With a mistake, or in an encoding or with a line
// ending that is not supported, it is exact or an error, unless no reader could tell.
func TestRandomDialects(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(*dialectRounds) {
		f := drawFile(rand.New(rand.NewPCG(seed, 0)))
		content := f.text(func(drawnRecord) bool { return true })
		path := namedFile(t, f.name, content)
		mistakes := []mistake{{}}
		if f.isSupported() {
			mistakes = append(mistakes, f.mistakes()...)
		}
		for _, c := range f.checks(t) {
			for _, m := range mistakes {
				args := slices.Concat(c.args, f.flagsWith(m), []string{path})
				r := invoke("", args...)
				reason := f.cannotTell(m, c.args[0])
				switch {
				case r.status != 2 && r.out == c.want:
					outcomes["exact"]++
				case r.status == 2 && (m != mistake{} || !f.isSupported()):
					outcomes["an error"]++
				case r.status != 2 && reason != "":
					outcomes[reason]++
				default:
					t.Errorf("seed %d: %s %q on %s %q is wrong, with status %d %s", seed, c.args[0], f.flagsWith(m), f.name, content, r.status, r.err)
				}
			}
		}
	}
	t.Log(outcomes)
}
