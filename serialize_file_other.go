//go:build !linux

package bloomfilter

// copyAttributes does nothing, because package syscall has extended attributes only on Linux.
func copyAttributes(from, to string) error { return nil }
