//go:build go1.22
// +build go1.22

package main

import (
	"context"
	"errors"
	"runtime"
	"sync"
)

// A job is a block, and whether its file can be read again.
type job struct {
	*block
	again bool
}

// readAll reads several files at once, and shares their blocks among a worker for
// each core. It returns the files that can be read again.
func (k *keyFormat) readAll(ctx context.Context, c console, paths []string, activity string, work func(worker int, j job) error) ([]string, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cores := runtime.GOMAXPROCS(0)
	jobs, turns := make(chan job), make(chan struct{}, cores)
	var mu sync.Mutex
	var again []string
	read := func(path string) error {
		in, err := c.open(path, activity)
		if err != nil {
			return err
		}
		defer in.close()
		if err := k.read(in, func(b *block) error {
			select {
			case jobs <- job{b, in.regular != nil}:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}); err != nil || in.regular == nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		again = append(again, path)
		return in.unchanged()
	}
	// Nothing waits for the readers after an error, since a pipe may never answer.
	go func() {
		defer close(jobs)
		for _, path := range paths {
			if turns <- struct{}{}; ctx.Err() != nil {
				<-turns
				break
			}
			go func() {
				if err := read(path); err != nil {
					stop(err)
				}
				<-turns
			}()
		}
		for range cores {
			turns <- struct{}{}
		}
	}()

	failures := make([]error, cores)
	var workers sync.WaitGroup
	for worker := range cores {
		workers.Add(1)
		go func() {
			defer workers.Done()
			for {
				select {
				case j, more := <-jobs:
					if !more {
						return
					} else if err := work(worker, j); err != nil {
						failures[worker] = err
						stop(err)
						return
					}
				case <-ctx.Done():
					return
				}
			}
		}()
	}
	workers.Wait()
	if err := earliest(context.Cause(ctx), failures); err != nil {
		return nil, err
	}
	return again, nil
}

// earliest returns the error that one core would have met first in the same file.
func earliest(err error, others []error) error {
	for _, other := range others {
		var a, b lineError
		if errors.As(err, &a) && errors.As(other, &b) && a.name == b.name && b.line < a.line {
			err = other
		}
	}
	return err
}
