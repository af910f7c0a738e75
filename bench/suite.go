package main

import (
	"cmp"
	"fmt"
	"log"
	"regexp"
	"runtime"
	"slices"
	"time"
)

// A side does one round of a row's work, and returns the nanoseconds that each
// operation took.
type side func() float64

type suite struct {
	pattern *regexp.Regexp
	rounds  int
	*results
}

type results struct {
	rows  []row
	notes []string
}

// withRounds is for rows that take seconds.
func (s *suite) withRounds(most int) *suite { return &suite{s.pattern, min(s.rounds, most), s.results} }

func (s *suite) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

type row struct {
	name, peer           string
	target               float64 // 0 if the row has none
	peerNs, ourNs, ratio float64
}

// compare times a row. sides is called only if the row is selected.
func (s *suite) compare(name, peer string, target float64, sides func() (peer, ours side)) {
	if !s.pattern.MatchString(name) {
		return
	}
	theirs, ours := sides()
	runtime.GC()
	theirs()
	ours()
	var peerNs, ourNs, ratios []float64
	for range s.rounds {
		a, b := theirs(), ours()
		peerNs, ourNs, ratios = append(peerNs, a), append(ourNs, b), append(ratios, a/b)
	}
	r := row{name, peer, target, median(peerNs), median(ourNs), median(ratios)}
	s.rows = append(s.rows, r)
	log.Printf("%6.2fx %10.1f %10.1f  %s (%s)", r.ratio, r.peerNs, r.ourNs, name, peer)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func timed(operations int, work func()) float64 {
	start := time.Now()
	work()
	return float64(time.Since(start)) / float64(operations)
}

// repeated is a side that times n calls of an operation. It collects garbage
// first, so that each round starts, as the JVM's do, with memory already mapped.
func repeated(n int, operation func()) side {
	return func() float64 {
		runtime.GC()
		return timed(n, func() {
			for range n {
				operation()
			}
		})
	}
}

func (s *suite) print() {
	slices.SortStableFunc(s.rows, func(a, b row) int { return cmp.Compare(a.ratio, b.ratio) })
	fmt.Print("\n### Targets\n\n| operation | peer | peer, ns | ours, ns | ratio | target |\n|---|---|--:|--:|--:|---|\n")
	for _, r := range s.rows {
		if r.target > 0 && r.ratio < r.target {
			fmt.Printf("%s %.2g, missed |\n", r.cells(), r.target)
		} else if r.target > 0 {
			fmt.Printf("%s %.2g |\n", r.cells(), r.target)
		}
	}
	for _, note := range s.notes {
		fmt.Printf("\n%s\n", note)
	}
	fmt.Print("\n### Everything else\n\n| operation | peer | peer, ns | ours, ns | ratio |\n|---|---|--:|--:|--:|\n")
	for _, r := range s.rows {
		if r.target == 0 {
			fmt.Println(r.cells())
		}
	}
}

func (r row) cells() string {
	return fmt.Sprintf("| %s | %s | %.0f | %.0f | %.2f |", r.name, r.peer, r.peerNs, r.ourNs, r.ratio)
}
