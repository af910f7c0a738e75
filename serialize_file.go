package bloomfilter

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"syscall"
)

// WriteFile replaces a file with what filter writes, and returns once the new
// file is on disk. A [BloomFilter.JavaFunnel] that changes how keys are encoded
// is saved after the snapshot, where Guava does not look.
//
// On Unix a reader, or a restart after a crash, finds either the old file or the
// new one, whole. Elsewhere the change is as atomic as [os.Rename] is there.
//
// The file keeps its mode, owner and group, and on Linux its ACL and extended
// attributes. If it cannot, it stays as it was. A new file gets mode 0666 less
// the umask. Symbolic links are followed, even to a file that does not exist
// yet. A name for anything but a regular file, such as /dev/stdout, gives
// [ErrInvalidArgument].
//
// Only a crash can leave behind the temporary file, .bloomfilter-*.tmp.
func WriteFile(name string, filter io.WriterTo) error {
	if isNil(filter) {
		return errorf(ErrInvalidArgument, "the filter to write is nil")
	}
	target, old, err := followLinks(name)
	if errors.Is(err, ErrInvalidArgument) {
		return err
	}
	if err != nil {
		return fmt.Errorf("bloomfilter: cannot write %s: %w", name, err)
	}
	if err := replaceFile(target, old, filter); err != nil {
		return fmt.Errorf("bloomfilter: cannot write %s: %w", name, err)
	}
	if err := syncFolder(filepath.Dir(target)); err != nil {
		return fmt.Errorf("bloomfilter: %s is written, but might not survive a crash: %w", name, err)
	}
	return nil
}

// followLinks returns the file that name leads to, and its details if it exists.
func followLinks(name string) (string, os.FileInfo, error) {
	const maxLinks = 40
	path := name
	for links := 0; links <= maxLinks; links++ {
		folder, base := filepath.Split(path) // not Dir, which would resolve ".." by its spelling
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return "", nil, err
		}
		if holdsDescriptors(folder) {
			break
		}
		path = filepath.Join(folder, base)
		info, err := os.Lstat(path)
		if errors.Is(err, os.ErrNotExist) {
			return path, nil, nil
		}
		if err != nil {
			return "", nil, err
		}
		if info.Mode().IsRegular() {
			return path, info, nil
		}
		if info.Mode()&os.ModeSymlink == 0 {
			break
		}
		path, err = os.Readlink(path)
		if err != nil {
			return "", nil, err
		}
		if !filepath.IsAbs(path) {
			path = folder + string(filepath.Separator) + path
		}
	}
	return "", nil, errorf(ErrInvalidArgument, "%s is not a regular file, so it cannot be replaced", name)
}

// holdsDescriptors reports whether a folder lists open descriptors. Each looks
// like a link to its file, which is not ours to replace.
func holdsDescriptors(folder string) bool {
	return folder == "/dev/fd" || strings.HasPrefix(folder, "/proc/") && filepath.Base(folder) == "fd"
}

func replaceFile(target string, old os.FileInfo, filter io.WriterTo) error {
	mode := os.FileMode(0o666)
	if old != nil {
		mode = 0o600 // until it has the old file's owner
	}
	name := filepath.Join(filepath.Dir(target), ".bloomfilter-"+rand.Text()+".tmp")
	temp, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(name)
	defer temp.Close()
	if old != nil {
		if err := inherit(temp, target, old); err != nil {
			return fmt.Errorf("keeping its owner and permissions: %w", err)
		}
	}
	if err := writeWithFunnel(temp, filter); err != nil {
		return err
	}
	if err := temp.Sync(); err != nil {
		return err
	}
	if err := temp.Close(); err != nil {
		return err
	}
	return os.Rename(name, target)
}

// A snapshotFile is the writer that WriteFile hands out. [BloomFilter.WriteTo]
// notes in it which bits it wrote, so the funnel is found even if the filter is
// inside another type, or is reloaded meanwhile.
type snapshotFile struct {
	*os.File
	written *bitArray
}

// writeWithFunnel adds the funnel only to a file that is one snapshot and nothing else.
func writeWithFunnel(temp *os.File, filter io.WriterTo) error {
	file := &snapshotFile{File: temp}
	size, err := filter.WriteTo(file)
	if err != nil {
		return err
	}
	if file.written == nil || size != file.written.header().size() {
		return nil
	}
	_, err = temp.Write(file.written.funnel.trailer())
	return err
}

// inherit gives a new file the old one's owner, attributes and mode. It changes
// only what differs, since some file systems refuse any change.
func inherit(file *os.File, oldName string, old os.FileInfo) error {
	now, err := file.Stat()
	if err != nil {
		return err
	}
	if want := ownerOf(old); ownerOf(now) != want {
		if err := file.Chown(want.user, want.group); err != nil {
			return err
		}
	}
	if err := copyAttributes(oldName, file.Name()); err != nil {
		return err
	}
	if now.Mode() == old.Mode() {
		return nil
	}
	return file.Chmod(old.Mode())
}

type owner struct{ user, group int }

// ownerOf reads syscall.Stat_t, which only some systems have.
func ownerOf(file os.FileInfo) owner {
	stat := reflect.Indirect(reflect.ValueOf(file.Sys()))
	if user := stat.FieldByName("Uid"); user.Kind() == reflect.Uint32 {
		return owner{int(user.Uint()), int(stat.FieldByName("Gid").Uint())}
	}
	return owner{}
}

// syncFolder makes a rename durable, where the system has a way to. Windows has
// none, and file systems without one, such as SMB, answer EINVAL.
func syncFolder(name string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(name)
	if err != nil {
		return err
	}
	defer folder.Close()
	err = folder.Sync()
	if errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}
