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
)

// WriteFile replaces a file with what filter writes, so that a reader, or a
// restart after a crash, finds either the old file or the new one, whole. It
// returns once the new one is on disk.
//
// The file keeps its mode, owner and group, or else stays as it was. A new file
// gets mode 0666 less the umask. Symbolic links are followed, even to a file
// that does not exist yet. A name for anything but a regular file, such as
// /dev/stdout, gives [ErrInvalidArgument].
//
// Only a crash can leave behind the temporary file, .bloomfilter-*.tmp.
func WriteFile(name string, filter io.WriterTo) error {
	if isNil(filter) {
		return errorf(ErrInvalidArgument, "the filter to write is nil")
	}
	target, old, err := followLinks(name)
	if errors.Is(err, ErrInvalidArgument) {
		return err
	} else if err == nil {
		err = replaceFile(target, old, filter)
	}
	if err != nil {
		return fmt.Errorf("bloomfilter: cannot write %s: %w", name, err)
	}
	if err := syncFolder(filepath.Dir(target)); err != nil {
		return fmt.Errorf("bloomfilter: %s is written, but might not survive a crash: %w", name, err)
	}
	return nil
}

// followLinks returns the file that name leads to, and its details if it exists.
func followLinks(name string) (target string, old os.FileInfo, err error) {
	const maxLinks = 40
	target = name
	for links := 0; links <= maxLinks; links++ {
		folder, base := filepath.Split(target) // not Dir, which would resolve ".." by its spelling
		if folder, err = filepath.EvalSymlinks(folder + "."); err != nil {
			return "", nil, err
		}
		target = filepath.Join(folder, base)
		// An open descriptor looks like its file, which is not ours to replace.
		if folder == "/dev/fd" || strings.HasPrefix(folder, "/proc/") && filepath.Base(folder) == "fd" {
			break
		}
		old, err := os.Lstat(target)
		if os.IsNotExist(err) {
			return target, nil, nil
		} else if err != nil || old.Mode().IsRegular() {
			return target, old, err
		} else if old.Mode()&os.ModeSymlink == 0 {
			break
		}
		if target, err = os.Readlink(target); err != nil {
			return "", nil, err
		} else if !filepath.IsAbs(target) {
			target = folder + string(filepath.Separator) + target
		}
	}
	return "", nil, errorf(ErrInvalidArgument, "%s is not a regular file, so it cannot be replaced", name)
}

func replaceFile(target string, old os.FileInfo, filter io.WriterTo) error {
	var random [8]byte
	if _, err := rand.Read(random[:]); err != nil {
		return err
	}
	mode := os.FileMode(0o666)
	if old != nil {
		mode = 0o600 // until it has the old file's owner
	}
	name := filepath.Join(filepath.Dir(target), fmt.Sprintf(".bloomfilter-%x.tmp", random))
	temp, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(name)
	defer temp.Close()
	if old != nil {
		if err := inherit(temp, old); err != nil {
			return fmt.Errorf("keeping its owner and mode: %w", err)
		}
	}
	if _, err := filter.WriteTo(temp); err != nil {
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

// inherit changes only what differs, since some file systems refuse any change.
func inherit(file *os.File, old os.FileInfo) error {
	now, err := file.Stat()
	if err == nil && ownerOf(now) != ownerOf(old) {
		err = file.Chown(ownerOf(old).user, ownerOf(old).group)
	}
	if err == nil && now.Mode() != old.Mode() {
		err = file.Chmod(old.Mode())
	}
	return err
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

// syncFolder makes a rename durable. Windows has no such call.
func syncFolder(name string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(name)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
