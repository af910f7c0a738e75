package main

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
)

// This file shares blocks of keys among the processor's cores. Nothing waits for a
// reader after an error, because a pipe may never answer.

// A job is a block, and whether its file can be read again.
type job struct {
	*block
	canReread bool
}

// readAll reads several files at once, and shares their blocks among a worker for
// each core, in any order. It returns the files that can be read again.
func (k *keyFormat) readAll(ctx context.Context, c console, paths []string, activity string, work func(worker int, j job) error) ([]string, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cores := runtime.GOMAXPROCS(0)
	jobs := make(chan job)
	canReread := make([]bool, len(paths))
	go func() {
		defer close(jobs)
		var nextPath atomic.Int64
		inParallel(cores, func(int) {
			for ctx.Err() == nil {
				i := int(nextPath.Add(1)) - 1
				if i >= len(paths) {
					return
				}
				var err error
				canReread[i], err = k.readJobs(ctx, c, paths[i], activity, jobs)
				if err != nil {
					stop(err)
				}
			}
		})
	}()

	failures := make([]error, cores)
	inParallel(cores, func(worker int) {
		for j, ok := receive(ctx, jobs); ok; j, ok = receive(ctx, jobs) {
			if err := work(worker, j); err != nil {
				failures[worker] = err
				stop(err)
				return
			}
			j.release()
		}
	})
	if err := earliest(context.Cause(ctx), failures); err != nil {
		return nil, err
	}
	var again []string
	for i, path := range paths {
		if canReread[i] {
			again = append(again, path)
		}
	}
	return again, nil
}

func (k *keyFormat) readJobs(ctx context.Context, c console, path, activity string, jobs chan<- job) (canReread bool, err error) {
	in, err := c.open(path, activity)
	if err != nil {
		return false, err
	}
	defer in.close()
	canReread = in.regular != nil
	err = (&keyReader{keyFormat: k}).read(in, func(b *block) error { return send(ctx, jobs, job{b, canReread}) })
	if err != nil {
		return false, err
	}
	return canReread, in.unchanged()
}

// earliest returns the error that one core would have met first in the same file.
func earliest(err error, others []error) error {
	for _, other := range others {
		a, isLineError := errors.AsType[lineError](err)
		b, otherIsToo := errors.AsType[lineError](other)
		if isLineError && otherIsToo && a.name == b.name && b.line < a.line {
			err = other
		}
	}
	return err
}

// A pendingBlock is one whose outcome will come once it is prepared.
type pendingBlock struct {
	*block  // nil if reading failed
	outcome chan error
}

// stream reads files in order, and never waits for more input with a block in hand.
// prepare runs on many blocks at once, and finish then gets them in order. It also
// gets the block on which prepare failed, for the lines before the bad one.
func (k *keyFormat) stream(ctx context.Context, c console, paths []string, prepare, finish func(*block) error) error {
	if isTerminal(c.out) { // where the output itself shows progress
		c.progress = nil
	}
	reading, stop := context.WithCancel(ctx)
	defer stop()
	queue := make(chan pendingBlock, 2*runtime.GOMAXPROCS(0))
	var preparing sync.RWMutex // held for reading by each prepare
	go k.fillQueue(reading, c, paths, queue, func(b *block) error {
		preparing.RLock()
		defer preparing.RUnlock()
		if reading.Err() != nil {
			return reading.Err()
		}
		return catchFaults(func() error { return prepare(b) })
	})
	defer func() { // the caller may then unmap what prepare reads
		stop()
		preparing.Lock()
		defer preparing.Unlock()
	}()

	for pending, ok := receive(ctx, queue); ok; pending, ok = receive(ctx, queue) {
		err := <-pending.outcome
		if pending.block == nil || ctx.Err() != nil || errors.Is(err, errChanged) {
			return cmp.Or(ctx.Err(), err)
		}
		if err := cmp.Or(finish(pending.block), err); err != nil {
			return err
		}
		pending.release()
	}
	return ctx.Err()
}

func (k *keyFormat) fillQueue(ctx context.Context, c console, paths []string, queue chan<- pendingBlock, prepare func(*block) error) {
	defer close(queue)
	reader := keyReader{keyFormat: k}
	for _, path := range paths {
		err := reader.readFile(c, path, "reading keys", func(b *block) error {
			outcome := make(chan error, 1)
			go func() { outcome <- prepare(b) }()
			return send(ctx, queue, pendingBlock{b, outcome})
		})
		if err != nil {
			failure := make(chan error, 1)
			failure <- err
			send(ctx, queue, pendingBlock{nil, failure})
			return
		}
	}
}

// inParallel runs work(0) to work(n-1) at once, and waits for them.
func inParallel(n int, work func(int)) {
	var workers sync.WaitGroup
	for i := range n {
		workers.Go(func() {
			work(i)
		})
	}
	workers.Wait()
}

func send[T any](ctx context.Context, channel chan<- T, value T) error {
	select {
	case channel <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// receive reports false once the channel is closed or the context is done.
func receive[T any](ctx context.Context, channel <-chan T) (value T, ok bool) {
	select {
	case value, ok = <-channel:
	case <-ctx.Done():
	}
	return value, ok
}
