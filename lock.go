//go:build go1.18
// +build go1.18

package bloomfilter

import "sync"

// tryLock takes mu if it is free.
func tryLock(mu *sync.Mutex) bool { return mu.TryLock() }
