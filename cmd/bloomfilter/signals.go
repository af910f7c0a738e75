package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
)

// heededSignals leaves out those that are ignored, as under nohup.
func heededSignals() []os.Signal { return slices.DeleteFunc(slices.Clone(stopSignals), signal.Ignored) }

// untilSignal returns a context that a signal to stop ends. No such signal ends the
// program until the function is called.
func untilSignal(ctx context.Context) (context.Context, func()) {
	heeded := heededSignals()
	if len(heeded) == 0 {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, heeded...)
}

// beforeDying calls cleanUp when a signal to stop comes, and then lets it end the program.
func beforeDying(cleanUp func()) (cancel func()) {
	signals := make(chan os.Signal, 1)
	for _, s := range heededSignals() {
		signal.Notify(signals, s)
	}
	go func() {
		s, ok := <-signals
		if !ok {
			return
		}
		cleanUp()
		signal.Reset(s)
		if self, err := os.FindProcess(os.Getpid()); err != nil || self.Signal(s) != nil {
			os.Exit(2)
		}
	}()
	return sync.OnceFunc(func() {
		signal.Stop(signals)
		close(signals)
	})
}

// reportBrokenPipes makes a write to a closed pipe an error, which would otherwise end the program.
func reportBrokenPipes() (undo func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGPIPE)
	return func() { signal.Stop(signals) }
}
