package bloomfilter

import (
	"context"
	"runtime"
	"sync"
)

const (
	// With two commands under way, the server works on one while the client
	// handles the other.
	commandsAtOnce = 2
	groupSize      = 256
)

// A lane lets concurrent calls of one kind share round trips. A call that finds
// it free goes at once. Others gather, and go together when a command returns.
type lane struct {
	mu      sync.Mutex
	sending int
	waiting []*group
}

// A group is calls that share a command.
type group struct {
	digests []Digest
	gone    []bool // callers whose contexts ended
	callers int    // the others
	cancel  func() // once it has been sent

	done    chan struct{}
	results []bool
	err     error
}

type sender func(ctx context.Context, digests []Digest, results []bool) error

func (l *lane) visit(ctx context.Context, d Digest, send sender) (bool, error) {
	if err := ctx.Err(); err != nil {
		return false, redisError(err)
	}
	l.mu.Lock()
	if l.sending < commandsAtOnce {
		l.sending++
		l.mu.Unlock()
		defer l.handOver(send)
		var result [1]bool
		err := send(ctx, []Digest{d}, result[:])
		return result[0], err
	}
	if n := len(l.waiting); n == 0 || len(l.waiting[n-1].digests) == groupSize {
		l.waiting = append(l.waiting, &group{done: make(chan struct{})})
	}
	g := l.waiting[len(l.waiting)-1]
	place := len(g.digests)
	g.digests, g.gone, g.callers = append(g.digests, d), append(g.gone, false), g.callers+1
	l.mu.Unlock()

	select {
	case <-g.done:
		return g.err == nil && g.results[place], g.err
	case <-ctx.Done():
		l.leave(g, place)
		return false, redisError(ctx.Err())
	}
}

// leave keeps a key from being sent if it has not been. The last caller to leave
// takes the group along, so that a server which hangs cannot pile them up.
func (l *lane) leave(g *group, place int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	g.gone[place] = true
	if g.callers--; g.callers > 0 {
		return
	} else if g.cancel != nil {
		g.cancel()
	}
	for i := range l.waiting {
		if l.waiting[i] == g {
			l.waiting = append(l.waiting[:i], l.waiting[i+1:]...)
			break
		}
	}
}

// handOver gives a finished command's turn to the first waiting group, if any.
// The command belongs to no one caller, so it gets a goroutine and a context of its own.
func (l *lane) handOver(send sender) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) == 0 {
		l.sending--
		return
	}
	g := l.waiting[0]
	l.waiting[0], l.waiting = nil, l.waiting[1:]
	ctx, cancel := context.WithCancel(context.Background())
	g.cancel, g.results = cancel, make([]bool, len(g.digests))
	digests, places := g.digests[:0], make([]int, 0, g.callers)
	for place, d := range g.digests {
		if !g.gone[place] {
			digests, places = append(digests, d), append(places, place)
		}
	}
	go func() {
		defer cancel()
		results := make([]bool, len(digests))
		g.err = send(ctx, digests, results)
		for i, place := range places {
			g.results[place] = results[i]
		}
		close(g.done)
		runtime.Gosched() // so that callers who come straight back can share the next command
		l.handOver(send)
	}()
}
