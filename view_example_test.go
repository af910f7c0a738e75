//go:build linux || darwin

package bloomfilter_test

import (
	"fmt"
	"os"
	"sync"
	"syscall"

	"github.com/bloomfilter/bloomfilter"
)

// A mappedFilter answers from a mapped file. The file must be replaced by
// renaming, as WriteFile does, and never written over.
type mappedFilter struct {
	mu   sync.RWMutex // so that no lookup is using the bytes when they are unmapped
	data []byte
	view *bloomfilter.View
}

func (m *mappedFilter) MightContain(key string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.view.MightContain(key)
}

// load keeps the old file if the new one is bad.
func (m *mappedFilter) load(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	data, err := syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return err
	}
	view, err := bloomfilter.NewView(data)
	if err == nil {
		m.mu.Lock()
		data, m.data, m.view = m.data, data, view
		m.mu.Unlock()
	}
	if data != nil {
		syscall.Munmap(data)
	}
	return err
}

// Swap a mapped file while lookups go on.
func ExampleView_mapped() {
	var users mappedFilter
	check(users.load("guava_dump_files/fixtures/mitz64.bin"))

	lost := make(chan int)
	go func() {
		count := 0
		for i := range 600 {
			if !users.MightContain(fmt.Sprint("key-", i)) {
				count++
			}
		}
		lost <- count
	}()
	check(users.load("guava_dump_files/fixtures/merged.bin"))
	fmt.Println(<-lost, "lost;", users.MightContain("key-799"))
	// Output: 0 lost; true
}
