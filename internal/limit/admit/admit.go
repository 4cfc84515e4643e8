// Package admit bounds the bytes of work in flight, for each tenant and in all.
package admit

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/api"
)

// queueTimeout is how long work queues before its caller is told to come back.
const queueTimeout = 5 * time.Second

// Gate admits work in order of arrival. One tenant can fill half of it, so the others always have room.
type Gate struct {
	all   *semaphore.Weighted
	share int64

	mu      sync.Mutex
	tenants map[string]*share // only those with work in flight or queued
}

type share struct {
	*semaphore.Weighted
	users int
}

// NewGate returns a gate for that many bytes.
func NewGate(bytes int64) *Gate {
	return &Gate{all: semaphore.NewWeighted(bytes), share: bytes / 2, tenants: map[string]*share{}}
}

// Ticket is one call's place at a gate. It is not for concurrent use. A nil Ticket admits everything.
type Ticket struct {
	// Check, if set, is asked at the first Enter, and may refuse it. A fetch enters only once it has renewed its lease,
	// committed and found something to read, so a quota that is checked here holds back nothing but records.
	Check func() error

	gate   *Gate
	tenant string
	share  *share
	held   int64
}

// Ticket returns a ticket that holds nothing yet. Whoever makes it must Leave when the call's memory is free again.
func (g *Gate) Ticket(tenant string) *Ticket { return &Ticket{gate: g, tenant: tenant} }

// Enter waits for room. It does nothing if the ticket is already inside.
func (t *Ticket) Enter(ctx context.Context, bytes int) error {
	if t == nil || t.share != nil {
		return nil
	}
	if t.Check != nil {
		if err := t.Check(); err != nil {
			return err
		}
		t.Check = nil
	}
	n := min(int64(bytes), t.gate.share)
	s := t.gate.join(t.tenant)
	if err := acquire(ctx, s.Weighted, n); err != nil {
		t.gate.leave(t.tenant)
		return api.Errorf(api.RateLimited, "this tenant has too much data in flight; send fewer calls at once").Because(err)
	}
	if err := acquire(ctx, t.gate.all, n); err != nil {
		s.Release(n)
		t.gate.leave(t.tenant)
		return api.Errorf(api.Unavailable, "the gateway has too much data in flight; try again").Because(err)
	}
	t.share, t.held = s, n
	return nil
}

// acquire sets up no timer unless it has to wait.
func acquire(ctx context.Context, room *semaphore.Weighted, n int64) error {
	if room.TryAcquire(n) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	return room.Acquire(ctx, n)
}

// Shrink gives back all but bytes, once the size of the work is known.
func (t *Ticket) Shrink(bytes int) {
	if t == nil || t.held <= int64(bytes) {
		return
	}
	spare := t.held - int64(bytes)
	t.held -= spare
	t.share.Release(spare)
	t.gate.all.Release(spare)
}

// Leave gives back all that the ticket holds. It may Enter again.
func (t *Ticket) Leave() {
	if t == nil || t.share == nil {
		return
	}
	t.Shrink(0)
	t.share = nil
	t.gate.leave(t.tenant)
}

func (g *Gate) join(tenant string) *share {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.tenants[tenant]
	if s == nil {
		s = &share{Weighted: semaphore.NewWeighted(g.share)}
		g.tenants[tenant] = s
	}
	s.users++
	return s
}

func (g *Gate) leave(tenant string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.tenants[tenant]
	s.users--
	if s.users == 0 {
		delete(g.tenants, tenant)
	}
}
