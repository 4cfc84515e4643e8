package bucket

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const probeInterval = 500 * time.Millisecond

// breaker remembers that the bucket is away, and probes it until it is back.
type breaker struct {
	probe func(context.Context) (back bool)
	log   *slog.Logger

	lifetime context.Context
	end      context.CancelFunc
	watching sync.WaitGroup

	mu    sync.Mutex
	cause error // nil unless the bucket is away
}

func newBreaker(probe func(context.Context) bool, log *slog.Logger) *breaker {
	lifetime, end := context.WithCancel(context.Background())
	return &breaker{probe: probe, log: log, lifetime: lifetime, end: end}
}

// whyAway returns the failure that opened the breaker, or nil if it is closed.
func (b *breaker) whyAway() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.cause
}

func (b *breaker) open(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cause != nil || b.lifetime.Err() != nil {
		return
	}
	b.cause = cause
	b.log.Warn("the bucket is away", "error", explain(cause))
	b.watching.Go(b.closeWhenBack)
}

// closeWhenBack lets probes overlap, so that one which hangs does not delay the next.
func (b *breaker) closeWhenBack() {
	since := time.Now()
	outage, endOutage := context.WithCancel(b.lifetime)
	defer endOutage()
	ticker := time.NewTicker(probeInterval)
	defer ticker.Stop()
	var probes sync.WaitGroup
	for outage.Err() == nil {
		probes.Go(func() {
			if b.probe(outage) {
				endOutage()
			}
		})
		select {
		case <-ticker.C:
		case <-outage.Done():
		}
	}
	probes.Wait()

	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lifetime.Err() == nil {
		b.cause = nil
		b.log.Info("the bucket is back", "after", time.Since(since).Round(time.Millisecond))
	}
}

func (b *breaker) stop() {
	b.mu.Lock() // No watcher may start once the wait has begun.
	b.end()
	b.mu.Unlock()
	b.watching.Wait()
}
