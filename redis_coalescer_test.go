package bloomfilter

import (
	"context"
	"runtime"
	"testing"
)

// A stalledLane has both its commands under way, and shows each later one on sent.
type stalledLane struct {
	lane
	sent    chan []Digest
	release chan struct{}
}

func (l *stalledLane) send(ctx context.Context, digests []Digest, results []bool) error {
	l.sent <- digests
	select {
	case <-l.release:
	case <-ctx.Done():
		return ctx.Err()
	}
	for i, d := range digests {
		results[i] = d.h1%2 == 1
	}
	return nil
}

func (l *stalledLane) until(condition func() bool) {
	for met := false; !met; runtime.Gosched() {
		l.mu.Lock()
		met = condition()
		l.mu.Unlock()
	}
}

func TestWaitingCallsShareACommandAndLeaveItAlone(t *testing.T) {
	l := &stalledLane{sent: make(chan []Digest, 10), release: make(chan struct{})}
	var cancels []func()
	var outcomes []chan error
	for i := uint64(0); i < 7; i++ {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		cancels, outcomes = append(cancels, cancel), append(outcomes, make(chan error, 1))
		go func(i uint64, outcome chan error) {
			odd, err := l.visit(ctx, Digest{i, 0}, l.send)
			if odd != (err == nil && i%2 == 1) {
				t.Errorf("call %d got %v", i, odd)
			}
			outcome <- err
		}(i, outcomes[i])
		if i < commandsAtOnce {
			<-l.sent
		} else {
			l.until(func() bool { return len(l.waiting) == 1 && l.waiting[0].callers == int(i)-1 })
		}
	}
	cancels[3]() // before it is sent
	wantError(t, <-outcomes[3], context.Canceled)
	cancels[0]() // which frees a turn
	if sent := <-l.sent; len(sent) != 4 || sent[1].h1 != 4 {
		t.Fatalf("sent %v", sent)
	}
	cancels[2]() // after it is sent
	wantError(t, <-outcomes[2], context.Canceled)
	close(l.release)
	for _, i := range []int{1, 4, 5, 6} {
		must(t, <-outcomes[i])
	}
	l.until(func() bool { return l.sending == 0 })
}

func TestAGroupThatEveryoneLeftIsCancelledOrNeverSent(t *testing.T) {
	l := &stalledLane{lane: lane{sending: commandsAtOnce}, sent: make(chan []Digest, 10)}
	for _, sendIt := range []bool{false, true} {
		ctx, cancel := context.WithCancel(context.Background())
		go func(sendIt bool) {
			if l.until(func() bool { return len(l.waiting) == 1 }); sendIt {
				l.handOver(l.send)
				<-l.sent
			}
			cancel()
		}(sendIt)
		_, err := l.visit(ctx, Digest{}, l.send)
		if wantError(t, err, context.Canceled); !sendIt && len(l.waiting) != 0 {
			t.Error("an empty group is waiting")
		}
	}
	l.until(func() bool { return l.sending == commandsAtOnce-1 })
}
