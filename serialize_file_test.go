package bloomfilter

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

type writerToFunc func(io.Writer) (int64, error)

func (f writerToFunc) WriteTo(w io.Writer) (int64, error) { return f(w) }

func wantFile(t *testing.T, name string, want []byte) {
	t.Helper()
	got, err := os.ReadFile(name)
	must(t, err)
	wantBytes(t, got, want)
}

func TestWriteFileLeavesTheOldFileUntilTheNewOneIsWhole(t *testing.T) {
	name, broken := filepath.Join(t.TempDir(), "f"), errors.New("disk full")
	must(t, WriteFile(name, open(t, "mitz32.bin")))
	wantError(t, WriteFile(name, writerToFunc(func(w io.Writer) (int64, error) {
		w.Write([]byte("half"))
		wantFile(t, name, fixture(t, "mitz32.bin"))
		return 4, broken
	})), broken, name)
	wantError(t, WriteFile(name, new(BloomFilter)), ErrUninitialized)
	wantError(t, WriteFile(name, (*BloomFilter)(nil)), ErrInvalidArgument, "nil")
	wantError(t, WriteFile(filepath.Dir(name), open(t, "mitz64.bin")), ErrInvalidArgument, "not a regular file")
	wantError(t, WriteFile(filepath.Join(name+"-missing", "f"), open(t, "mitz64.bin")), os.ErrNotExist)
	wantFile(t, name, fixture(t, "mitz32.bin"))
	must(t, WriteFile(name, open(t, "mitz64.bin")))
	wantFile(t, name, fixture(t, "mitz64.bin"))
	if files, _ := os.ReadDir(filepath.Dir(name)); len(files) != 1 {
		t.Errorf("%d files are left", len(files))
	}
}

func TestWriteFileKeepsLinksModeAndOwner(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions")
	}
	dir := t.TempDir()
	target, link := filepath.Join(dir, "real", "f"), filepath.Join(dir, "alias", "link")
	must(t, os.MkdirAll(filepath.Join(dir, "real", "inner"), 0o777))
	must(t, os.Symlink("real/inner", filepath.Join(dir, "alias")))
	must(t, os.Symlink("../f", link))
	must(t, WriteFile(link, open(t, "mitz32.bin"))) // while the link dangles
	if os.Geteuid() == 0 {
		must(t, os.Chown(target, 1234, 5678))
	}
	must(t, os.Chmod(target, 0o646))
	before, err := os.Stat(target)
	must(t, err)

	must(t, WriteFile(link, open(t, "mitz64.bin")))
	wantFile(t, target, fixture(t, "mitz64.bin"))
	after, err := os.Stat(target)
	must(t, err)
	if after.Mode() != 0o646 || os.SameFile(before, after) || os.Geteuid() == 0 && ownerOf(after) != (owner{1234, 5678}) {
		t.Errorf("mode %v, owner %v, or written in place", after.Mode(), ownerOf(after))
	}

	file, err := os.Open(target)
	must(t, err)
	defer file.Close()
	must(t, os.Symlink("loop", filepath.Join(dir, "loop")))
	for _, name := range []string{fmt.Sprint("/dev/fd/", file.Fd()), filepath.Join(dir, "loop")} {
		wantError(t, WriteFile(name, open(t, "mitz32.bin")), ErrInvalidArgument)
	}
	wantFile(t, target, fixture(t, "mitz64.bin"))
}
