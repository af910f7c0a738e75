package bloomfilter

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
)

const (
	aclAttribute     = "system.posix_acl_access"
	maxAttributeSize = 64 << 10 // Linux's limit for one value, and for the list of names
)

// contentAttributes vouch for a file's contents, so they do not pass to new contents.
var contentAttributes = map[string]bool{"security.capability": true, "security.evm": true, "security.ima": true}

// copyAttributes gives one file the extended attributes of another. The ACL is one of them.
func copyAttributes(from, to string) error {
	want, err := readAttributes(from)
	if err != nil {
		return err
	}
	have, err := readAttributes(to)
	if err != nil {
		return err
	}
	if have[aclAttribute] != "" && want[aclAttribute] == "" { // it came from the folder's default ACL
		if err := untilUninterrupted(func() error { return syscall.Removexattr(to, aclAttribute) }); err != nil {
			return fmt.Errorf("removing %s: %w", aclAttribute, err)
		}
	}
	var names []string
	for name, value := range want {
		if current, ok := have[name]; !ok || current != value {
			names = append(names, name)
		}
	}
	// The ACL goes last, because it can take away the permission to set the others.
	if i := slices.Index(names, aclAttribute); i >= 0 {
		names = append(slices.Delete(names, i, i+1), aclAttribute)
	}
	for _, name := range names {
		if err := untilUninterrupted(func() error { return syscall.Setxattr(to, name, []byte(want[name]), 0) }); err != nil {
			return fmt.Errorf("setting %s: %w", name, err)
		}
	}
	return nil
}

func readAttributes(path string) (map[string]string, error) {
	buffer := make([]byte, maxAttributeSize)
	var size int
	err := untilUninterrupted(func() (err error) {
		size, err = syscall.Listxattr(path, buffer)
		return err
	})
	if err == syscall.ENOTSUP {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("listing extended attributes: %w", err)
	}
	attributes := map[string]string{}
	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		if name == "" || contentAttributes[name] {
			continue
		}
		err := untilUninterrupted(func() (err error) {
			size, err = syscall.Getxattr(path, name, buffer)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
		attributes[name] = string(buffer[:size])
	}
	return attributes, nil
}

// untilUninterrupted repeats a system call that a signal cut short, as can happen on FUSE and SMB.
func untilUninterrupted(call func() error) error {
	for {
		if err := call(); err != syscall.EINTR {
			return err
		}
	}
}
