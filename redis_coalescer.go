package bloomfilter

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// With two commands under way, the server works on one while the client
	// handles the other.
	commandsAtOnce = 2

	maxGroupSize = 256

	// If calls are waiting and no turn ends for this long, the commands under way
	// lose their turns. So a dead connection cannot stop every call.
	stallTime = 500 * time.Millisecond
)

// An askFunc sends one command, for as many of the digests as fit. It returns
// how many results it has set. That is 0 after any error but ErrOverCapacity.
type askFunc func(ctx context.Context, digests []Digest, results []bool) (answered int, err error)

// A coalescer lets concurrent calls of one kind share round trips. A call that
// finds a free turn goes at once. Others gather in groups, and each group goes
// when a turn ends.
type coalescer struct {
	send askFunc

	mu         sync.Mutex
	turnsTaken int
	waiting    []*group

	stalls   int  // so far; a turn counts only if there has been none since it began
	watching bool // whether a check for a stall is due
	moved    bool // whether a turn has ended since that check was set
}

// A group is calls that share a command. The coalescer's mutex guards it until
// done is closed.
type group struct {
	calls   []groupedCall
	pending int    // calls whose callers still wait
	cancel  func() // nil until the group is sent
	done    chan struct{}
}

type groupedCall struct {
	ctx       context.Context
	digest    Digest
	abandoned bool

	finished bool
	result   bool
	err      error
}

func (c *coalescer) ask(ctx context.Context, d Digest) (bool, error) {
	if err := ctx.Err(); err != nil {
		return false, redisError(err)
	}
	c.mu.Lock()
	if c.turnsTaken < commandsAtOnce {
		c.turnsTaken++
		defer c.endTurn(c.stalls)
		c.mu.Unlock()
		var result [1]bool
		_, err := c.send(ctx, []Digest{d}, result[:])
		return result[0], err
	}
	g, place := c.join(ctx, d)
	c.mu.Unlock()

	select {
	case <-g.done:
		return g.calls[place].result, g.calls[place].err
	case <-ctx.Done():
		return c.abandon(g, place)
	}
}

// join adds a call to the last waiting group. The caller holds the lock.
func (c *coalescer) join(ctx context.Context, d Digest) (g *group, place int) {
	if n := len(c.waiting); n == 0 || len(c.waiting[n-1].calls) == maxGroupSize {
		c.waiting = append(c.waiting, &group{calls: make([]groupedCall, 0, 32), done: make(chan struct{})})
		c.watchForStall()
	}
	g = c.waiting[len(c.waiting)-1]
	g.calls = append(g.calls, groupedCall{ctx: ctx, digest: d})
	g.pending++
	return g, len(g.calls) - 1
}

// watchForStall sets a check, unless one is due. The caller holds the lock.
func (c *coalescer) watchForStall() {
	if !c.watching {
		c.watching = true
		c.moved = false
		time.AfterFunc(stallTime, c.checkForStall)
	}
}

func (c *coalescer) checkForStall() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watching = false
	if len(c.waiting) == 0 {
		return
	}
	if !c.moved {
		c.stalls++
		c.turnsTaken = 1
		c.startGroup()
	}
	c.watchForStall()
}

// abandon returns a call's answer if it has come. Otherwise it keeps the key from
// being sent, if it has not been. The last caller to leave takes the group along,
// so that a server which hangs cannot pile them up.
func (c *coalescer) abandon(g *group, place int) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := &g.calls[place]
	call.abandoned = true
	g.pending--
	if g.pending == 0 {
		c.discard(g)
	}
	if call.finished {
		return call.result, call.err
	}
	return false, redisError(call.ctx.Err())
}

func (c *coalescer) discard(g *group) {
	if g.cancel != nil {
		g.cancel()
		return
	}
	c.waiting = slices.DeleteFunc(c.waiting, func(other *group) bool { return other == g })
}

// endTurn gives a turn to the first waiting group, if there is one.
func (c *coalescer) endTurn(stallsAtStart int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if stallsAtStart != c.stalls {
		return
	}
	c.moved = true
	if len(c.waiting) == 0 {
		c.turnsTaken--
		return
	}
	c.startGroup()
}

// startGroup sends the first waiting group. Its commands belong to no one caller,
// so they get a goroutine of their own. The caller holds the lock.
func (c *coalescer) startGroup() {
	g := c.waiting[0]
	c.waiting[0] = nil
	c.waiting = c.waiting[1:]

	calls := make([]*groupedCall, 0, g.pending)
	for i := range g.calls {
		if !g.calls[i].abandoned {
			calls = append(calls, &g.calls[i])
		}
	}
	ctx, cancel := sharedContext(calls)
	g.cancel = cancel
	stalls := c.stalls
	go func() {
		defer c.endTurn(stalls)
		c.sendGroup(ctx, calls)
		cancel()
		close(g.done)
		runtime.Gosched() // so that callers who come straight back can share the next command
	}()
}

// sendGroup finishes every call. If a command fails, those that an earlier
// command answered keep their answers.
func (c *coalescer) sendGroup(ctx context.Context, calls []*groupedCall) {
	digests := make([]Digest, len(calls))
	for i, call := range calls {
		digests[i] = call.digest
	}
	results := make([]bool, len(calls))
	for from := 0; from < len(calls); {
		answered, err := c.send(ctx, digests[from:], results[from:])
		to := from + answered
		if answered == 0 {
			to = len(calls)
		}
		c.mu.Lock()
		for i := from; i < to; i++ {
			calls[i].finished = true
			calls[i].result = results[i]
			calls[i].err = err
		}
		c.mu.Unlock()
		from = to
	}
}

// sharedContext has the first call's values, and lasts until the latest deadline.
// It has no deadline if one of the calls has none.
func sharedContext(calls []*groupedCall) (context.Context, func()) {
	values := context.WithoutCancel(calls[0].ctx)
	var latest time.Time
	for _, call := range calls {
		deadline, ok := call.ctx.Deadline()
		if !ok {
			return context.WithCancel(values)
		}
		if deadline.After(latest) {
			latest = deadline
		}
	}
	return context.WithDeadline(values, latest)
}
