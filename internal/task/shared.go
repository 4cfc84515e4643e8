package task

import (
	"context"
	"sync"
)

// Shared is work whose callers each need a run that began after they asked, and can share one.
type Shared struct {
	group *Group
	name  string
	work  func(context.Context) error

	mu      sync.Mutex
	running bool
	next    *sharedRun // that callers are waiting for; nil if there are none
}

type sharedRun struct {
	done chan struct{}
	err  error
}

// NewShared returns work that runs in a group, one run at a time.
func NewShared(g *Group, name string, work func(context.Context) error) *Shared {
	return &Shared{group: g, name: name, work: work}
}

// Do waits for a run that begins after now.
func (s *Shared) Do(ctx context.Context) error {
	run := s.request()
	select {
	case <-run.done:
		return run.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Start is Do without the wait.
func (s *Shared) Start() { s.request() }

func (s *Shared) request() *sharedRun {
	s.mu.Lock()
	if s.next == nil {
		s.next = &sharedRun{done: make(chan struct{})}
	}
	run, idle := s.next, !s.running
	s.running = true
	s.mu.Unlock()
	if idle {
		s.group.Go(s.name, s.runAll)
	}
	return run
}

func (s *Shared) take() *sharedRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	run := s.next
	s.next, s.running = nil, run != nil
	return run
}

func (s *Shared) runAll(ctx context.Context) {
	for run := s.take(); run != nil; run = s.take() {
		run.err = Protect(func() error { return s.work(ctx) })
		close(run.done)
	}
}
