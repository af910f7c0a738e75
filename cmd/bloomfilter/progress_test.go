package main

import (
	"os"
	"strings"
	"testing"
)

func TestProgressShowsOnlyOnATerminalAndCleansUp(t *testing.T) {
	file, err := os.Open(tempFile(t, ""))
	must(t, err)
	defer file.Close()
	if newProgress(file) != nil {
		t.Error("a file gets progress")
	}
	var terminal strings.Builder
	p := &progress{terminal: &terminal}
	p.meter("reading", 8<<20).Write(make([]byte, 2<<20))
	p.clear()
	if got := terminal.String(); !strings.HasPrefix(got, "\rreading: 2 MiB, 25%") || !strings.HasSuffix(got, " \r") {
		t.Errorf("got %q", got)
	}
}
