package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestOutputIsReplacedThroughLinksWithItsMode(t *testing.T) {
	target, link := tempFile(t, oldSnapshot), filepath.Join(t.TempDir(), "link")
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
	wantContent(t, string(old), oldSnapshot) // so it was replaced, not written over
}

func TestAnInterruptedSaveLeavesOnlyTheOldFile(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	out := tempFile(t, oldSnapshot)
	status := run(ctx, console{out: io.Discard, err: io.Discard}, []string{"merge", "-o", out, fixture("mitz64.bin")})
	wantContent(t, read(t, out), oldSnapshot)
	if files, _ := os.ReadDir(filepath.Dir(out)); status != 2 || len(files) != 1 {
		t.Errorf("exit status %d, files %v", status, files)
	}
}

func TestOnlyASnapshotOrAnEmptyFileIsReplacedWithoutForce(t *testing.T) {
	for _, args := range [][]string{{"build", tempFile(t, "a\n")}, {"merge", fixture("mitz64.bin")}, {"upgrade", fixture("legacy.bin")}} {
		for _, content := range []string{"alice\nbob\n", "0107\n", gzipped("alice\n"), oldSnapshot[:10]} {
			out := tempFile(t, content)
			invoke("", append(args, "-o", out)...).want(t, 2, "is not a snapshot", "-force")
			wantContent(t, read(t, out), content)
			invoke("", append(args, "-o", out, "-force")...).want(t, 0)
		}
		for _, content := range []string{"", oldSnapshot, gzipped(oldSnapshot), read(t, fixture("mitz64_string.ser"))} {
			invoke("", append(args, "-o", tempFile(t, content))...).want(t, 0)
		}
	}
}

func TestAFileIsOpenedForWritingToLockIt(t *testing.T) {
	file, err := openForLock(tempFile(t, ""), 0)
	must(t, err)
	defer file.Close()
	_, err = file.WriteString("as NFSv4 demands")
	must(t, err)
}

func TestATinyRateIsAPlainNumber(t *testing.T) {
	for rate, want := range map[float64]string{0: "0%", 0.0132: "1.32%", 1e-6: "0.0001%", 2.8e-8: "2.8e-8", 1e-12: "1e-12"} {
		wantContent(t, formatRate(rate), want)
	}
}
