package main

import (
	"bufio"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// A workbench is a temporary folder with the command, a file of lines, and a list
// of a million keys. One line in ten is on the list, and one in ten repeats another.
type workbench struct {
	folder string
	lines  int
}

func newWorkbench(lines int) *workbench {
	w := &workbench{must(os.MkdirTemp("", "bloomfilter-bench")), lines}
	cleanups = append(cleanups, func() { os.RemoveAll(w.folder) })
	check(exec.Command("go", "build", "-o", filepath.Join(w.folder, "bloomfilter"), "github.com/bloomfilter/bloomfilter/cmd/bloomfilter").Run())
	random := rand.New(rand.NewPCG(1, 1))
	w.writeURLs("keys", lines/10, func(i int) int { return 10 * i })
	w.writeURLs("lines", lines, func(i int) int {
		if random.IntN(10) == 0 {
			return random.IntN(i + 1)
		}
		return i
	})
	return w
}

func (w *workbench) writeURLs(name string, count int, id func(i int) int) {
	file := must(os.Create(filepath.Join(w.folder, name)))
	defer file.Close()
	out := bufio.NewWriter(file)
	for i := range count {
		n := uint64(id(i))
		fmt.Fprintf(out, "https://example.org/%03d/%016x\n", n%997, n*0x9E3779B97F4A7C15)
	}
	check(out.Flush())
}

// run runs a shell command in the folder, and returns what it printed.
func (w *workbench) run(script string) string {
	shell := exec.Command("sh", "-c", script)
	shell.Dir = w.folder
	shell.Env = append(os.Environ(), "LC_ALL=C") // in which grep and gawk are fastest
	shell.Stderr = os.Stderr
	return strings.TrimSpace(string(must(shell.Output())))
}

// side times a command for each line of the file. Its output goes to a pipe,
// because grep skips most of its work for /dev/null.
func (w *workbench) side(script string) side {
	return func() float64 { return timed(w.lines, func() { w.run(script + " | wc -l") }) }
}

// peakMemory returns a command's resident size in KiB, by GNU time.
func (w *workbench) peakMemory(script string) string {
	return w.run("env time -f %M -o memory " + script + " >/dev/null; cat memory")
}

// commandRows needs DCSO's bloom, grep, gawk and GNU time on the PATH.
func commandRows(s *suite, lines int) {
	bench := sync.OnceValue(func() *workbench { return newWorkbench(lines) })
	few := s.withRounds(3)
	row := func(name, peer string, target float64, prepare, theirs, ours string) {
		few.compare(fmt.Sprintf("command %s, %d lines", name, lines), peer, target, func() (side, side) {
			bench().run(prepare)
			return bench().side(theirs), bench().side(ours)
		})
	}
	for _, rate := range []string{"0.01", "1e-6"} {
		build := fmt.Sprintf("./bloomfilter build -rate %s -o ours keys; bloom create -p %[1]s -n %d theirs < keys", rate, lines/10)
		row("query at "+rate, "bloom check", 3, build, "bloom check theirs < lines", "./bloomfilter query ours < lines")
		row("filter at "+rate, "bloom check", 3, build, "bloom check theirs < lines", "./bloomfilter filter ours lines")
	}
	row("filter at 1e-6", "grep -Fxf", 4, "./bloomfilter build -rate 1e-6 -o ours keys", "grep -Fxf keys lines", "./bloomfilter filter ours lines")
	empty := fmt.Sprintf("./bloomfilter build -n %d -force -o ours0 </dev/null; bloom create -p 0.01 -n %[1]d theirs0 </dev/null", lines)
	row("add", "bloom insert", 0, empty, "cp theirs0 theirs; bloom insert theirs < lines", "cp ours0 ours; ./bloomfilter add ours lines")

	const gawk, dedupe = "gawk '!s[$0]++' lines", "./bloomfilter dedupe lines"
	few.compare(fmt.Sprintf("command dedupe, %d lines", lines), "gawk", 4, func() (side, side) {
		w := bench()
		if w.run(gawk+" | cksum") != w.run(dedupe+" | cksum") {
			log.Fatal("dedupe and gawk print different lines")
		}
		s.note("dedupe of %d lines peaks at %s KiB, and gawk at %s KiB.", lines, w.peakMemory(dedupe), w.peakMemory(gawk))
		return w.side(gawk), w.side(dedupe)
	})
}
