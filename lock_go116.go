//go:build !go1.18
// +build !go1.18

package bloomfilter

import "sync"

// tryLock waits for mu, since this Go has no TryLock.
func tryLock(mu *sync.Mutex) bool {
	mu.Lock()
	return true
}
