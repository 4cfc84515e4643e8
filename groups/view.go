package groups

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/record"
)

// active is what this gateway remembers of a group that is in use.
type active struct {
	*Coordinator
	id   string
	used atomic.Int64 // UNIX seconds

	plan atomic.Pointer[plan]
	view atomic.Pointer[view]
	// One transition runs at a time here, so that they collide only with other gateways'. Loads have their own lock,
	// so that heartbeats do not queue behind a rush of joins.
	stepping, loading lock

	cacheMu sync.Mutex
	cache   map[partitionKey]assignstore.Checkpoint
}

func (c *Coordinator) activate(g *Group) *active {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.active[g.ID]
	if a == nil {
		a = &active{
			Coordinator: c, id: g.ID, stepping: make(lock, 1), loading: make(lock, 1),
			cache: map[partitionKey]assignstore.Checkpoint{},
		}
		a.view.Store(&view{})
		c.active[g.ID] = a
	}
	a.used.Store(time.Now().Unix())
	return a
}

// view is a state of the group, indexed so that a consumer's call costs nothing for the other consumers.
type view struct {
	assignstore.State
	plan *plan
	// The state was the stored one at some moment after asOf.
	asOf time.Time
	// due is set if the view comes from a transition: when the next lease or slot runs out.
	due record.Millis

	owned     map[string][]partitionKey // sorted
	hasEnd    bool                      // whether any consumer has an end time
	hasCanary bool                      // whether any server-assigned consumer is in the canary lane
}

func (a *active) remember(state assignstore.State, p *plan, asOf time.Time, due record.Millis) *view {
	v := &view{State: state, plan: p, asOf: asOf, due: due}
	old := a.view.Load()
	if old.Rewound != state.Rewound {
		a.forgetAll()
	}
	if old.Version == state.Version && old.plan == p {
		v.owned, v.hasEnd, v.hasCanary = old.owned, old.hasEnd, old.hasCanary
	} else {
		v.index()
	}
	for {
		if old := a.view.Load(); old.asOf.After(asOf) || a.view.CompareAndSwap(old, v) {
			return v
		}
	}
}

func (v *view) index() {
	v.owned = make(map[string][]partitionKey, len(v.Members))
	for _, key := range v.plan.partitions {
		if owner := v.Slots[key].Owner; owner != "" {
			v.owned[owner] = append(v.owned[owner], key)
		}
	}
	for _, m := range v.Members {
		v.hasEnd, v.hasCanary = v.hasEnd || m.EndTime != 0, v.hasCanary || m.Canary && !m.Claims
	}
}

// moving returns those of keys that are being handed over.
func (v *view) moving(keys []partitionKey) (moving []partitionKey) {
	for _, key := range keys {
		if v.Slots[key].MovingTo != "" {
			moving = append(moving, key)
		}
	}
	return moving
}

// pulse is a Pulse, with when it was asked for.
type pulse struct {
	assignstore.Pulse
	asked time.Time
}

func (a *active) observe(ctx context.Context, h assignstore.Holder) (p pulse, err error) {
	p.asked = time.Now()
	p.Pulse, err = a.cfg.Leases.Observe(ctx, h)
	return p, err
}

// look returns the group as it is now.
func (a *active) look(ctx context.Context) (*view, error) {
	p, err := a.observe(ctx, assignstore.Holder{Group: a.id})
	if err != nil {
		return nil, err
	}
	return a.viewAt(ctx, p)
}

// viewAt returns a view at least as new as p, in which nothing is overdue. Usually that is the cached one.
func (a *active) viewAt(ctx context.Context, p pulse) (*view, error) {
	a.used.Store(time.Now().Unix())
	plan, err := a.currentPlan()
	if err != nil {
		return nil, err
	}
	fresh := func(v *view) bool { return v.plan == plan && (v.Version == p.Version || v.asOf.After(p.asked)) }
	v := a.view.Load()
	if p.Due > p.Now && !fresh(v) {
		if v, err = a.load(ctx, plan, fresh); err != nil {
			return nil, err
		}
	}
	settled := func(v *view) bool {
		return fresh(v) && v.Version != "" && v.Plan == plan.revision && (p.Due > p.Now || v.asOf.After(p.asked) && v.due > p.Now)
	}
	if settled(v) {
		return v, nil
	}
	return a.transitionUnless(ctx, settled, nil)
}

func (a *active) load(ctx context.Context, p *plan, good func(*view) bool) (*view, error) {
	if err := a.loading.acquire(ctx); err != nil {
		return nil, err
	}
	defer a.loading.release()
	v, asOf := a.view.Load(), time.Now()
	if good(v) {
		return v, nil
	}
	snapshot, err := a.cfg.Leases.Load(ctx, a.id, v.State)
	if err != nil {
		return nil, err
	}
	return a.remember(snapshot.State, p, asOf, 0), nil
}
