// Package fair makes tenants take turns for the processors.
//
// A call holds a [Turn] while it computes, and releases it before it waits for anything. A tenant that holds no turn gets one at
// once, so no call ever waits for another tenant. Further turns are given while there are processors to spare, each to the tenant
// that holds fewest.
//
// While several tenants are active, one processor is not given out. Go looks at the network only every 10 ms unless a processor is
// idle, and a call crosses the network several times.
package fair

import (
	"container/list"
	"context"
	"runtime"
	"sync"
	"time"
)

const (
	// slice is how long a call keeps its turn before its tenant's other calls go first.
	slice = 5 * time.Millisecond
	// lapse ends a turn that has not been renewed, whose call is most likely waiting for something.
	lapse = 20 * time.Millisecond
	// maxWait is when a call goes ahead without a turn. So turns refuse nothing, and delay nothing for long.
	maxWait = 2 * time.Second
	// activeFor is how long a tenant counts as active after it asked for a turn.
	activeFor = time.Second
)

// Scheduler gives out turns. It is safe for concurrent use.
type Scheduler struct {
	aloneLimit, sharedLimit int

	mu          sync.Mutex
	held        int
	tenants     map[string]*tenant // only those that hold a turn
	queued      list.List          // of the tenants with calls that wait, the least recently served first
	lastTenant  string             // that asked for a turn
	sharedUntil time.Time
}

type tenant struct {
	id   string
	held int
	// The turns that wait. Calls that have begun go first, since they hold memory.
	resuming, starting list.List
	place              *list.Element // in Scheduler.queued
}

// New returns a scheduler for that many processors. A tenant that is alone gets two turns for each, so that none idles between turns.
func New(processors int) *Scheduler {
	return &Scheduler{aloneLimit: 2 * processors, sharedLimit: processors - 1, tenants: map[string]*tenant{}}
}

// Process returns the scheduler of this process's processors, which calls and upkeep share.
var Process = sync.OnceValue(func() *Scheduler { return New(runtime.GOMAXPROCS(0)) })

// Turn is one call's claim on a processor. The call's goroutines may share it. A nil Turn never waits.
type Turn struct {
	scheduler *Scheduler
	tenantID  string
	upkeep    bool

	// The rest is guarded by the scheduler's mutex.
	since   time.Time // zero unless it is held
	begun   bool
	timer   *time.Timer // for the lapse
	queue   *list.List  // nil unless it waits
	place   *list.Element
	granted chan struct{} // closed when it leaves the queue
}

// NewTurn returns a turn that is not held yet.
func (s *Scheduler) NewTurn(tenantID string) *Turn { return &Turn{scheduler: s, tenantID: tenantID} }

// NewUpkeepTurn is NewTurn for work that a tenant's calls have left behind. It goes before calls that have not begun, so it keeps up
// with them, and it does not make its tenant count as active.
func (s *Scheduler) NewUpkeepTurn(tenantID string) *Turn {
	return &Turn{scheduler: s, tenantID: tenantID, upkeep: true}
}

type contextKey struct{}

// NewContext returns a context that carries a call's turn to the layers below.
func NewContext(ctx context.Context, t *Turn) context.Context {
	return context.WithValue(ctx, contextKey{}, t)
}

// FromContext returns the call's turn, or nil.
func FromContext(ctx context.Context) *Turn {
	t, _ := ctx.Value(contextKey{}).(*Turn)
	return t
}

// Take waits for the turn, or until ctx ends. Long work calls it again every millisecond or so, to renew the turn or pass it on.
// The caller must hold no lock that another tenant may need.
func (t *Turn) Take(ctx context.Context) {
	if t == nil {
		return
	}
	granted := t.ask()
	if granted == nil {
		return
	}
	giveUp := time.NewTimer(maxWait)
	defer giveUp.Stop()
	select {
	case <-granted:
		return
	case <-giveUp.C:
	case <-ctx.Done():
	}
	t.scheduler.mu.Lock()
	defer t.scheduler.mu.Unlock()
	if t.queue != nil {
		t.scheduler.dequeue(t)
	}
}

// Release gives the turn back, and reports whether it was held. It may be taken again.
func (t *Turn) Release() (held bool) {
	if t == nil {
		return false
	}
	s := t.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.since.IsZero() {
		return false
	}
	s.release(t)
	return true
}

// ask returns nil if the turn is held, and otherwise a channel to wait on.
func (t *Turn) ask() <-chan struct{} {
	s := t.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if !t.upkeep {
		s.noteActive(t.tenantID, now)
	}
	if t.queue != nil {
		return t.granted
	}
	if !t.since.IsZero() {
		if now.Sub(t.since) < slice {
			return nil
		}
		s.release(t)
		t.begun = false
	}
	owner := s.tenants[t.tenantID]
	if owner == nil {
		owner = &tenant{id: t.tenantID}
		s.tenants[t.tenantID] = owner
	}
	s.fill()
	if owner.held == 0 || s.hasRoom() {
		s.grant(owner, t)
		return nil
	}
	s.enqueue(owner, t)
	return t.granted
}

func (s *Scheduler) noteActive(tenantID string, now time.Time) {
	if s.lastTenant != tenantID && s.lastTenant != "" {
		s.sharedUntil = now.Add(activeFor)
	}
	s.lastTenant = tenantID
}

func (s *Scheduler) hasRoom() bool {
	return s.held < s.sharedLimit || s.held < s.aloneLimit && !time.Now().Before(s.sharedUntil)
}

func (s *Scheduler) grant(owner *tenant, t *Turn) {
	s.held++
	owner.held++
	t.since, t.begun = time.Now(), true
	if t.timer == nil {
		t.timer = time.AfterFunc(lapse, func() { t.Release() })
	} else {
		t.timer.Reset(lapse)
	}
}

func (s *Scheduler) release(t *Turn) {
	owner := s.tenants[t.tenantID]
	t.timer.Stop()
	t.since = time.Time{}
	s.held--
	owner.held--
	switch {
	case owner.held > 0:
	case owner.place != nil:
		s.serve(owner)
	default:
		delete(s.tenants, owner.id)
	}
	s.fill()
}

// fill gives out the turns that there is room for. While there is room, fewer tenants hold one than there are turns, so the search is short.
func (s *Scheduler) fill() {
	for s.queued.Len() > 0 && s.hasRoom() {
		next := s.queued.Front().Value.(*tenant)
		for e := s.queued.Front(); e != nil; e = e.Next() {
			if other := e.Value.(*tenant); other.held < next.held {
				next = other
			}
		}
		s.serve(next)
	}
}

// serve grants the first of a tenant's waiting turns.
func (s *Scheduler) serve(owner *tenant) {
	first := owner.resuming.Front()
	if first == nil {
		first = owner.starting.Front()
	}
	t := first.Value.(*Turn)
	s.queued.MoveToBack(owner.place)
	s.grant(owner, t)
	s.dequeue(t)
}

func (s *Scheduler) enqueue(owner *tenant, t *Turn) {
	t.queue = &owner.starting
	if t.begun || t.upkeep {
		t.queue = &owner.resuming
	}
	t.place, t.granted = t.queue.PushBack(t), make(chan struct{})
	if owner.place == nil {
		owner.place = s.queued.PushBack(owner)
	}
}

func (s *Scheduler) dequeue(t *Turn) {
	t.queue.Remove(t.place)
	t.queue, t.place = nil, nil
	close(t.granted)
	if owner := s.tenants[t.tenantID]; owner.resuming.Len()+owner.starting.Len() == 0 {
		s.queued.Remove(owner.place)
		owner.place = nil
	}
}
