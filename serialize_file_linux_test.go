package bloomfilter

import (
	"path/filepath"
	"reflect"
	"syscall"
	"testing"
)

// namedReaderACL is what setfacl stores for u::rw-,u:1234:r--,g::---,m::r--,o::---.
const namedReaderACL = "02000000" + "01000600ffffffff" + "02000400d2040000" + "04000000ffffffff" + "10000400ffffffff" + "20000000ffffffff"

func setAttribute(t *testing.T, path, name string, value []byte) {
	err := syscall.Setxattr(path, name, value, 0)
	if err == syscall.ENOTSUP {
		t.Skipf("the file system has no %s", name)
	}
	must(t, err)
}

func TestWriteFileKeepsTheACLAndExtendedAttributes(t *testing.T) {
	name := filepath.Join(t.TempDir(), "f")
	must(t, WriteFile(name, open(t, "mitz32.bin")))
	setAttribute(t, name, "user.origin", []byte("nightly"))
	setAttribute(t, name, aclAttribute, unhex(t, namedReaderACL))
	must(t, WriteFile(name, open(t, "mitz64.bin")))
	got, err := readAttributes(name)
	must(t, err)
	delete(got, "security.selinux")
	if want := map[string]string{"user.origin": "nightly", aclAttribute: string(unhex(t, namedReaderACL))}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWriteFileAddsNoACLFromTheFolder(t *testing.T) {
	name := filepath.Join(t.TempDir(), "f")
	must(t, WriteFile(name, open(t, "mitz32.bin")))
	setAttribute(t, filepath.Dir(name), "system.posix_acl_default", unhex(t, namedReaderACL))
	must(t, WriteFile(name, open(t, "mitz64.bin")))
	if _, err := syscall.Getxattr(name, aclAttribute, nil); err != syscall.ENODATA {
		t.Errorf("asking for the ACL gives %v, want ENODATA", err)
	}
}

func TestAFolderThatCannotBeSyncedIsNoError(t *testing.T) {
	must(t, syncFolder("/proc")) // which answers EINVAL, as SMB does
}
