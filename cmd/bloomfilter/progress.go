package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

// A progress keeps one line of a terminal up to date during long work. A nil
// progress shows nothing.
type progress struct {
	mu       sync.Mutex
	terminal io.Writer
	next     time.Time
	shown    bool
}

const progressInterval = 250 * time.Millisecond

func newProgress(file *os.File) *progress {
	if !isTerminal(file) {
		return nil
	}
	return &progress{terminal: file, next: time.Now().Add(progressInterval)}
}

func isTerminal(stream any) bool {
	info := statOf(stream)
	return info != nil && info.Mode()&os.ModeCharDevice != 0
}

func (p *progress) clear() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		fmt.Fprintf(p.terminal, "\r%40s\r", "")
		p.shown = false
	}
}

// meter returns a writer that counts bytes towards total, or -1 if that is unknown.
func (p *progress) meter(activity string, total int64) io.Writer {
	if p == nil {
		return io.Discard
	}
	return &meter{progress: p, activity: activity, total: total}
}

type meter struct {
	*progress
	activity    string
	done, total int64
}

func (m *meter) Write(data []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done += int64(len(data))
	now := time.Now()
	if m.done < 1<<20 || !now.After(m.next) {
		return len(data), nil
	}
	text := fmt.Sprintf("%s: %d MiB", m.activity, m.done>>20)
	if m.total > 0 {
		text += fmt.Sprintf(", %d%%", 100*m.done/m.total)
	}
	fmt.Fprintf(m.terminal, "\r%-40s", text)
	m.next = now.Add(progressInterval)
	m.shown = true
	return len(data), nil
}
