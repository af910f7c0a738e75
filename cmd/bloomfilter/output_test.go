//go:build go1.22
// +build go1.22

package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestOutputIsReplacedThroughLinksWithItsMode(t *testing.T) {
	target, link := tempFile(t, "old"), filepath.Join(t.TempDir(), "link")
	must(t, os.Chmod(target, 0o660))
	must(t, os.Symlink(target, link))
	reader, err := os.Open(target)
	must(t, err)
	defer reader.Close()

	invoke("", "merge", "-o", link, fixture("mitz64.bin")).want(t, 0)
	wantContent(t, read(t, target), read(t, fixture("mitz64.bin")))
	if info, err := os.Stat(target); err != nil || info.Mode().Perm() != 0o660 {
		t.Errorf("the mode changed, or error %v", err)
	}
	old, err := io.ReadAll(reader)
	must(t, err)
	wantContent(t, string(old), "old") // so it was replaced, not written over
}

func TestAnInterruptedSaveLeavesOnlyTheOldFile(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	out := tempFile(t, "old")
	status := run(ctx, console{out: io.Discard, err: io.Discard}, []string{"merge", "-o", out, fixture("mitz64.bin")})
	wantContent(t, read(t, out), "old")
	if files, _ := os.ReadDir(filepath.Dir(out)); status != 2 || len(files) != 1 {
		t.Errorf("exit status %d, files %v", status, files)
	}
}
