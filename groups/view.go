package groups

import (
	"context"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/record"
)

// view is a state of the group, indexed so that a consumer's call costs nothing for the other consumers.
type view struct {
	assignstore.State
	plan *plan
	// The state was the stored one at some moment after asOf.
	asOf time.Time
	// due is set if the view comes from a step: when the next lease or slot runs out.
	due record.Millis

	owned     map[string][]partitionKey // sorted
	hasEnd    bool                      // whether any consumer has an end time
	hasCanary bool                      // whether any server-assigned consumer is in the canary lane
}

func (gc *groupCache) cacheView(state assignstore.State, p *plan, asOf time.Time, due record.Millis) *view {
	v := &view{State: state, plan: p, asOf: asOf, due: due}
	old := gc.view.Load()
	if old.Rewound != state.Rewound {
		gc.checkpoints.invalidateAll()
	}
	if old.Version == state.Version && old.plan == p {
		v.owned, v.hasEnd, v.hasCanary = old.owned, old.hasEnd, old.hasCanary
	} else {
		v.index()
	}
	for {
		current := gc.view.Load()
		if current.asOf.After(asOf) {
			return v
		}
		swapped := gc.view.CompareAndSwap(current, v)
		if swapped {
			return v
		}
	}
}

func (v *view) index() {
	v.owned = make(map[string][]partitionKey, len(v.Members))
	for _, key := range v.plan.Partitions {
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

func (gc *groupCache) observe(ctx context.Context, h assignstore.Holder) (p pulse, err error) {
	p.asked = time.Now()
	p.Pulse, err = gc.cfg.Leases.Observe(ctx, h)
	return p, err
}

// currentView returns the group as it is now.
func (gc *groupCache) currentView(ctx context.Context) (*view, error) {
	p, err := gc.observe(ctx, assignstore.Holder{Group: gc.id})
	if err != nil {
		return nil, err
	}
	return gc.viewAt(ctx, p)
}

// viewAt returns a view at least as new as p, in which nothing is overdue. Usually that is the cached one.
func (gc *groupCache) viewAt(ctx context.Context, p pulse) (*view, error) {
	gc.lastUsed.Store(time.Now().Unix())
	plan, err := gc.currentPlan()
	if err != nil {
		return nil, err
	}
	fresh := func(v *view) bool { return v.plan == plan && (v.Version == p.Version || v.asOf.After(p.asked)) }
	v := gc.view.Load()
	if p.Due > p.Now && !fresh(v) {
		if v, err = gc.loadView(ctx, plan, fresh); err != nil {
			return nil, err
		}
	}
	upToDate := func(v *view) bool {
		return fresh(v) && v.Version != "" && v.Plan == plan.Revision && (p.Due > p.Now || v.asOf.After(p.asked) && v.due > p.Now)
	}
	if upToDate(v) {
		return v, nil
	}
	return gc.applyEventUnless(ctx, upToDate, nil)
}

func (gc *groupCache) loadView(ctx context.Context, p *plan, good func(*view) bool) (*view, error) {
	if err := gc.loadLock.acquire(ctx); err != nil {
		return nil, err
	}
	defer gc.loadLock.release()
	v, asOf := gc.view.Load(), time.Now()
	if good(v) {
		return v, nil
	}
	snapshot, err := gc.cfg.Leases.Load(ctx, gc.id, v.State)
	if err != nil {
		return nil, err
	}
	return gc.cacheView(snapshot.State, p, asOf, 0), nil
}
