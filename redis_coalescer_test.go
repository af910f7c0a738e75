package bloomfilter

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// A command is what a test's coalescer sends. It hangs until it gets a reply: the
// number of keys to answer, or 0 to fail.
type command struct {
	ctx     context.Context
	digests []Digest
	reply   chan int
}

var errCommand = errors.New("bloomfilter: the command failed")

// A testCoalescer starts with every turn taken. It finds the odd digests.
type testCoalescer struct {
	coalescer
	sent chan command
}

func newTestCoalescer() *testCoalescer {
	c := &testCoalescer{sent: make(chan command, 10)}
	c.turnsTaken = commandsAtOnce
	c.send = func(ctx context.Context, digests []Digest, results []bool) (int, error) {
		cmd := command{ctx, digests, make(chan int)}
		c.sent <- cmd
		select {
		case <-ctx.Done():
			return 0, redisError(ctx.Err())
		case answered := <-cmd.reply:
			if answered == 0 {
				return 0, errCommand
			}
			for i, d := range digests[:answered] {
				results[i] = d.h1%2 == 1
			}
			return answered, nil
		}
	}
	return c
}

// want checks a condition once every goroutine has come to rest.
func (c *testCoalescer) want(t *testing.T, condition func() bool) {
	t.Helper()
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !condition() {
		t.Fatalf("%d turns are taken, and %d groups wait", c.turnsTaken, len(c.waiting))
	}
}

// startCall starts call number n, and returns once it waits as the n-th of a group.
func (c *testCoalescer) startCall(ctx context.Context, t *testing.T, n int) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		var results [1]bool
		err := c.ask(ctx, []Digest{{uint64(n), 0}}, results[:])
		odd := results[0]
		if odd != (err == nil && n%2 == 1) {
			t.Errorf("call %d got %v, %v", n, odd, err)
		}
		outcome <- err
	}()
	c.want(t, func() bool { return len(c.waiting) == 1 && len(c.waiting[0].keys) == n+1 })
	return outcome
}

func TestEachCallOfAGroupGetsItsOwnOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newTestCoalescer()
		var cancels []func()
		var outcomes []<-chan error
		for n := range 6 {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			cancels = append(cancels, cancel)
			outcomes = append(outcomes, c.startCall(ctx, t, n))
		}
		cancels[0]() // before it is sent
		wantError(t, <-outcomes[0], context.Canceled)
		c.endTurn(0)
		first := <-c.sent
		if len(first.digests) != 5 || first.digests[0].h1 != 1 {
			t.Fatalf("sent %v", first.digests)
		}
		first.reply <- 3
		second := <-c.sent
		cancels[1]() // after it is answered
		must(t, <-outcomes[1])
		cancels[4]() // after it is sent
		wantError(t, <-outcomes[4], context.Canceled)
		second.reply <- 0
		must(t, <-outcomes[2])
		must(t, <-outcomes[3])
		wantError(t, <-outcomes[5], errCommand)
		c.want(t, func() bool { return c.turnsTaken == commandsAtOnce-1 })
	})
}

func TestAGroupThatEveryoneLeftIsCancelledOrNeverSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, sendIt := range []bool{false, true} {
			c := newTestCoalescer()
			ctx, cancel := context.WithCancel(t.Context())
			outcome := c.startCall(ctx, t, 0)
			if sendIt {
				c.endTurn(0)
				cmd := <-c.sent
				cancel()
				<-cmd.ctx.Done()
			}
			cancel()
			wantError(t, <-outcome, context.Canceled)
			c.want(t, func() bool { return len(c.waiting) == 0 })
		}
	})
}

func TestASharedCommandHasTheLatestDeadlineAndACallersValues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type traceKey struct{}
		c := newTestCoalescer()
		latest := time.Now().Add(2 * time.Hour)
		for n, deadline := range []time.Time{latest.Add(-time.Hour), latest, latest.Add(-time.Minute)} {
			ctx, cancel := context.WithDeadline(context.WithValue(t.Context(), traceKey{}, n), deadline)
			defer cancel()
			c.startCall(ctx, t, n)
		}
		c.endTurn(0)
		cmd := <-c.sent
		if deadline, _ := cmd.ctx.Deadline(); !deadline.Equal(latest) || cmd.ctx.Value(traceKey{}) != 0 {
			t.Errorf("deadline %v, value %v", deadline, cmd.ctx.Value(traceKey{}))
		}
		cmd.reply <- 3
	})
}

func TestCommandsThatHangDoNotHoldUpLaterCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newTestCoalescer()
		c.turnsTaken = 0
		ctx := t.Context()
		for range commandsAtOnce {
			go c.ask(ctx, []Digest{{}}, []bool{false})
			<-c.sent
		}
		go func() { (<-c.sent).reply <- 1 }()
		later, cancelLater := context.WithTimeout(ctx, 30*time.Second)
		defer cancelLater()
		err := c.ask(later, []Digest{{}}, []bool{false})
		must(t, err)
	})
}

func TestABatchInAGroupKeepsTheAnswersThatCameBeforeAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newTestCoalescer()
		single := c.startCall(t.Context(), t, 0)
		results := make([]bool, 3)
		batch := make(chan error)
		go func() { batch <- c.ask(t.Context(), []Digest{{1, 0}, {3, 0}, {5, 0}}, results) }()
		synctest.Wait()
		c.endTurn(0)
		(<-c.sent).reply <- 3
		(<-c.sent).reply <- 0
		must(t, <-single)
		wantError(t, <-batch, errCommand)
		if !slices.Equal(results, []bool{true, true, false}) {
			t.Errorf("got %v", results)
		}
	})
}
