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

	maxGroupSize = 256 // keys

	// A call with more keys than this is worth a command of its own.
	maxSharedCall = 64

	// If calls are waiting and no turn ends for this long, the commands under way
	// lose their turns. So a dead connection cannot stop every call.
	stallTime = 500 * time.Millisecond
)

// An askFunc sends one command, for as many of the digests as fit. It returns
// how many results it has set. That is 0 after any error but ErrOverCapacity.
type askFunc func(ctx context.Context, digests []Digest, results []bool) (answered int, err error)

// all sends as many commands as the digests need. It stops at any error but ErrOverCapacity.
func (send askFunc) all(ctx context.Context, digests []Digest, results []bool) (overCapacity error) {
	for from := 0; from < len(digests); {
		answered, err := send(ctx, digests[from:], results[from:])
		if answered == 0 {
			return err
		}
		overCapacity = graver(overCapacity, err)
		from += answered
	}
	return overCapacity
}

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
	keys    []groupedKey
	pending int    // keys whose callers still wait
	cancel  func() // nil until the group is sent
	done    chan struct{}
}

type groupedKey struct {
	ctx       context.Context
	digest    Digest
	abandoned bool

	finished bool
	result   bool
	err      error
}

// ask sets results, which has a place for each digest.
func (c *coalescer) ask(ctx context.Context, digests []Digest, results []bool) error {
	if err := ctx.Err(); err != nil {
		return redisError(err)
	}
	if len(digests) > maxSharedCall {
		return c.send.all(ctx, digests, results)
	}
	c.mu.Lock()
	if c.turnsTaken < commandsAtOnce {
		c.turnsTaken++
		defer c.endTurn(c.stalls)
		c.mu.Unlock()
		return c.send.all(ctx, digests, results)
	}
	g, first := c.join(ctx, digests)
	c.mu.Unlock()

	select {
	case <-g.done:
		return collect(g.keys[first:], results)
	case <-ctx.Done():
		return c.abandon(g, first, results)
	}
}

// collect fills a call's results from its keys in a group.
func collect(keys []groupedKey, results []bool) error {
	var err error
	for i := range results {
		key := &keys[i]
		results[i] = key.result
		if key.finished {
			err = graver(err, key.err)
		} else {
			err = graver(err, redisError(key.ctx.Err()))
		}
	}
	return err
}

// join adds a call's keys to the last waiting group. The caller holds the lock.
func (c *coalescer) join(ctx context.Context, digests []Digest) (g *group, first int) {
	if n := len(c.waiting); n == 0 || len(c.waiting[n-1].keys)+len(digests) > maxGroupSize {
		c.waiting = append(c.waiting, &group{keys: make([]groupedKey, 0, 32), done: make(chan struct{})})
		c.watchForStall()
	}
	g = c.waiting[len(c.waiting)-1]
	first = len(g.keys)
	for _, d := range digests {
		g.keys = append(g.keys, groupedKey{ctx: ctx, digest: d})
	}
	g.pending += len(digests)
	return g, first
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

// abandon gives a call the answers that have come, and keeps its other keys from being
// sent, if they have not been. The last caller to leave takes the group along, so that
// a server which hangs cannot pile them up.
func (c *coalescer) abandon(g *group, first int, results []bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range results {
		g.keys[first+i].abandoned = true
	}
	g.pending -= len(results)
	if g.pending == 0 {
		c.discard(g)
	}
	return collect(g.keys[first:], results)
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

	keys := make([]*groupedKey, 0, g.pending)
	for i := range g.keys {
		if !g.keys[i].abandoned {
			keys = append(keys, &g.keys[i])
		}
	}
	ctx, cancel := sharedContext(keys)
	g.cancel = cancel
	stalls := c.stalls
	go func() {
		defer c.endTurn(stalls)
		c.sendGroup(ctx, keys)
		cancel()
		close(g.done)
		runtime.Gosched() // so that callers who come straight back can share the next command
	}()
}

// sendGroup finishes every key. If a command fails, those that an earlier
// command answered keep their answers.
func (c *coalescer) sendGroup(ctx context.Context, keys []*groupedKey) {
	digests := make([]Digest, len(keys))
	for i, key := range keys {
		digests[i] = key.digest
	}
	results := make([]bool, len(keys))
	for from := 0; from < len(keys); {
		answered, err := c.send(ctx, digests[from:], results[from:])
		to := from + answered
		if answered == 0 {
			to = len(keys)
		}
		c.mu.Lock()
		for i := from; i < to; i++ {
			keys[i].finished = true
			keys[i].result = results[i]
			keys[i].err = err
		}
		c.mu.Unlock()
		from = to
	}
}

// sharedContext has the first call's values, and lasts until the latest deadline.
// It has no deadline if one of the keys' calls has none.
func sharedContext(keys []*groupedKey) (context.Context, func()) {
	values := context.WithoutCancel(keys[0].ctx)
	var latest time.Time
	for _, key := range keys {
		deadline, ok := key.ctx.Deadline()
		if !ok {
			return context.WithCancel(values)
		}
		if deadline.After(latest) {
			latest = deadline
		}
	}
	return context.WithDeadline(values, latest)
}
