// Package task runs work in goroutines. It contains a panic there, which would otherwise end the process for every tenant.
package task

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// parallel bounds the calls to a backend that one request makes at once.
	parallel = 32
	// pauseAfterPanic keeps a round that always panics from filling the log.
	pauseAfterPanic = 5 * time.Second
)

// Protect runs fn, and returns its panic as an error.
func Protect(fn func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return fn()
}

// Each runs fn for every item, several at once. It waits for all, and returns the first error.
func Each[T any](items []T, fn func(i int, item T) error) error {
	if len(items) == 1 {
		return Protect(func() error { return fn(0, items[0]) })
	}
	var g errgroup.Group
	g.SetLimit(parallel)
	for i, item := range items {
		g.Go(func() error {
			return Protect(func() error { return fn(i, item) })
		})
	}
	return g.Wait()
}

// Group owns a service's background goroutines. Each gets a context that ends at Stop.
type Group struct {
	ctx     context.Context
	cancel  context.CancelFunc
	logger  *slog.Logger
	mu      sync.Mutex // orders Go and Stop
	running sync.WaitGroup
}

// NewGroup returns a group that logs its goroutines' panics.
func NewGroup(logger *slog.Logger) *Group {
	ctx, cancel := context.WithCancel(context.Background())
	return &Group{ctx: ctx, cancel: cancel, logger: logger}
}

// Stop ends the goroutines' context, and waits for them.
func (g *Group) Stop() {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	g.running.Wait()
}

// Go runs fn once. After Stop it runs fn in the caller's goroutine, with a context that has ended, so that fn can still
// answer whoever waits for it.
func (g *Group) Go(name string, fn func(context.Context)) {
	g.mu.Lock()
	stopped := g.ctx.Err() != nil
	if !stopped {
		g.running.Go(func() { g.run(name, fn) })
	}
	g.mu.Unlock()
	if stopped {
		g.run(name, fn)
	}
}

// Every runs fn after each pause, until Stop.
func (g *Group) Every(name string, pause time.Duration, fn func(context.Context)) {
	g.loop(name, pause, nil, func(ctx context.Context) time.Duration {
		fn(ctx)
		return pause
	})
}

// Repeat runs round at once, and again after each pause that it returns, until Stop. A signal ends a pause early; it may be nil.
func (g *Group) Repeat(name string, signal Signal, round func(context.Context) time.Duration) {
	g.loop(name, 0, signal, round)
}

func (g *Group) loop(name string, pause time.Duration, signal Signal, round func(context.Context) time.Duration) {
	g.Go(name, func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-signal:
			case <-time.After(pause):
			}
			pause = pauseAfterPanic
			g.run(name, func(ctx context.Context) { pause = round(ctx) })
		}
	})
}

func (g *Group) run(name string, fn func(context.Context)) {
	err := Protect(func() error {
		fn(g.ctx)
		return nil
	})
	if err != nil {
		g.logger.Error("background work failed", "work", name, "error", err)
	}
}

// Signal tells a loop that it has work. Signals that come while it is busy count as one.
type Signal chan struct{}

// NewSignal returns a signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Sleep waits for that long, and fails if ctx ends first.
func Sleep(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
