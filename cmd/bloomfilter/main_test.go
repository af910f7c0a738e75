package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

type result struct {
	status   int
	out, err string
}

// oldSnapshot is what a test's output file holds beforehand.
const oldSnapshot = "\x01\x07\x00\x00\x00\x01old bits"

// converse starts a command on pipes. ask sends it some input, and returns its next line.
func converse(t *testing.T, args ...string) (ask func(input string) string) {
	in, input := io.Pipe()
	output, out := io.Pipe()
	t.Cleanup(func() { input.Close() })
	go run(context.Background(), console{in: in, out: out, err: io.Discard}, args)
	lines := bufio.NewReader(output)
	return func(text string) string {
		io.WriteString(input, text)
		line, _ := lines.ReadString('\n')
		return line
	}
}

// TestMain lets the test binary stand in for the command.
func TestMain(m *testing.M) {
	if os.Getenv("BLOOMFILTER_TEST_MAIN") != "" {
		main()
	}
	os.Exit(m.Run())
}

func invoke(stdin string, args ...string) result {
	return invokeWith(strings.NewReader(stdin), args...)
}

func invokeWith(stdin io.Reader, args ...string) result {
	var out, err strings.Builder
	status := run(context.Background(), console{in: stdin, out: &out, err: &err}, args)
	return result{status, out.String(), err.String()}
}

// want checks the exit status, and that the output or the error mentions each text.
func (r result) want(t *testing.T, status int, mentions ...string) result {
	t.Helper()
	if r.status != status {
		t.Fatalf("exit status %d, want %d\n%.500s%s", r.status, status, r.out, r.err)
	}
	for _, mention := range mentions {
		if !strings.Contains(r.out+r.err, mention) {
			t.Errorf("no %q in\n%.500s%s", mention, r.out, r.err)
		}
	}
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture returns the path of a file that Guava wrote.
func fixture(name string) string {
	return filepath.Join("..", "..", "guava_dump_files", "fixtures", name)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func tempFile(t testing.TB, content string) string { return namedFile(t, "file", content) }

func gzipped(content string) string {
	var b strings.Builder
	w := gzip.NewWriter(&b)
	io.WriteString(w, content)
	w.Close()
	return b.String()
}

func namedFile(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func wantContent(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %d bytes, %.60q\nwant %d bytes, %.60q", len(got), got, len(want), want)
	}
}

// lines formats the numbers from from to to-1.
func lines(format string, from, to int) string {
	var b bytes.Buffer
	for i := from; i < to; i++ {
		fmt.Fprintf(&b, format+"\n", i)
	}
	return b.String()
}

func TestHelpHasExamples(t *testing.T) {
	for _, cmd := range commands {
		invoke("", "-h").want(t, 0, "bloomfilter "+cmd.name)
		invoke("", cmd.name, "-h").want(t, 0, "Examples:\n  bloomfilter "+cmd.name, "Flags:")
		invoke("", "help", cmd.name).want(t, 0, "Usage: bloomfilter "+cmd.name)
	}
}

func TestVersion(t *testing.T) {
	wantContent(t, invoke("", "version").want(t, 0, "bloomfilter ", runtime.Version()).out, invoke("", "--version").out)
}

func TestMistakesInArgumentsSayWhatToDo(t *testing.T) {
	snapshot := fixture("mitz64.bin")
	for mention, args := range map[string][]string{
		"Usage":             {},
		"not a command":     {"-json", "inspect"},
		"Put -- before":     {"query", snapshot, "-5"},
		"use one of utf8":   {"query", "-funnel", "utf-8", snapshot, "a"},
		"such as 256MiB":    {"inspect", "-max-bytes", "99999999999GiB", snapshot},
		"to query":          {"query"},
		"as arguments":      {"query", "-"},
		"to inspect":        {"inspect"},
		"to merge":          {"merge", "-o", "-"},
		"one snapshot":      {"upgrade", "-o", "-"},
		"-o FILE":           {"build"},
		"name a file":       {"dedupe", "-state", ""},
		"named twice":       {"build", "-o", "-", "-", "-"},
		"one character":     {"build", "-separator", ";;"},
		"not both":          {"build", "-o", "-", "-column", "a", "-whole-lines"},
		"1% is 0.01":        {"build", "-o", "-", "-rate", "1"},
		"0 or more":         {"build", "-o", "-", "-n", "-1"},
		"no-such-file":      {"inspect", "no-such-file"},
		"from 20 to 300":    {"lab", "-json", "-run-seconds", "5"},
		"takes only flags":  {"lab", "now"},
		"is -max-bytes":     {"build", "-o", "-", "-n", "1000000", "-max-bytes", "1MiB"},
		"cannot write":      {"build", "-o", filepath.Join(t.TempDir(), "missing", "out")},
		"not a regular fil": {"build", "-o", t.TempDir()},
	} {
		invoke("", args...).want(t, 2, mention)
	}
}
