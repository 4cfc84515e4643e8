package groups

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// transition applies an event to the group, and carries out the effects.
func (a *active) transition(ctx context.Context, e event) (*view, error) {
	return a.transitionUnless(ctx, func(*view) bool { return false }, e)
}

// transitionUnless skips the work if a call ahead in the queue has already left the view as it is wanted.
func (a *active) transitionUnless(ctx context.Context, done func(*view) bool, e event) (*view, error) {
	if err := a.stepping.acquire(ctx); err != nil {
		return nil, err
	}
	v := a.view.Load()
	if done(v) {
		a.stepping.release()
		return v, nil
	}
	// Once a state may be stored, its effects are owed to other consumers, whether or not this caller stays.
	ctx = context.WithoutCancel(ctx)
	var f facts
	var o outcome
	err := broker.OnConflict(ctx, func(bool) (err error) {
		v, f, o, err = a.tryStep(ctx, e)
		return err
	})
	// This is inside the lock so that events are kept in order. Losing one harms nothing.
	if err == nil {
		_ = a.record(ctx, v, f, o)
	}
	a.stepping.release()
	if err != nil {
		return nil, err
	}
	a.counters.note(o)
	a.carryOut(ctx, v, o)

	// A commit may have landed since the checkpoints were cached, and have seen no hand-over to finish.
	if a.refresh(ctx, o.draining) == nil && slices.ContainsFunc(o.draining, func(key partitionKey) bool {
		cp, _ := a.cached(key)
		return drained(v.Slots[key], f.Delivered[key], cp)
	}) {
		if next, err := a.transition(ctx, nil); err == nil {
			v = next
		}
	}
	return v, nil
}

func (a *active) tryStep(ctx context.Context, e event) (*view, facts, outcome, error) {
	f, p, err := a.gather(ctx)
	if err != nil {
		return nil, f, outcome{}, err
	}
	o, err := step(f, e)
	if err != nil {
		return nil, f, o, err
	}
	asOf := time.Now()
	stored, err := a.cfg.Leases.Store(ctx, a.id, f.Snapshot, o.state, o.due)
	if err == nil && !stored {
		err = broker.ErrConflict
	}
	if err != nil {
		return nil, f, o, err
	}
	return a.remember(o.state, p, asOf, o.due), f, o, nil
}

// gather collects the facts for a step.
func (a *active) gather(ctx context.Context) (f facts, p *plan, err error) {
	if f.Snapshot, err = a.cfg.Leases.Load(ctx, a.id, a.view.Load().State); err != nil {
		return f, nil, err
	}
	// Another gateway has seen newer settings, or the group may have been deleted.
	if p, err = a.currentPlan(); err == nil && (f.Plan > p.revision || f.Version == "") {
		if err = a.cfg.Catalog.Sync(ctx); err == nil {
			p, err = a.currentPlan()
		}
	}
	if err != nil {
		return f, nil, err
	}
	if f.Version == "" {
		if err = a.refresh(ctx, p.partitions); err != nil {
			return f, nil, err
		}
		// Reading them may have taken long, and leases run from the snapshot's time.
		if f.Snapshot, err = a.cfg.Leases.Load(ctx, a.id, f.State); err != nil {
			return f, nil, err
		}
	}
	if f.progress, err = a.progressAtMarks(ctx, p); err != nil {
		return f, nil, err
	}
	f.terms, f.checkpoints, f.version = &p.terms, a.allCached(), assignstore.Version(rand.Text()[:16])
	return f, p, nil
}

func (a *active) progressAtMarks(ctx context.Context, p *plan) (map[partitionKey]record.Offset, error) {
	keys := slices.Collect(maps.Keys(p.marks))
	offsets := make([]record.Offset, len(keys))
	err := each(keys, func(i int, key partitionKey) (err error) {
		offsets[i], err = a.progress(ctx, p, key)
		return err
	})
	progress := make(map[partitionKey]record.Offset, len(keys))
	for i, key := range keys {
		progress[key] = offsets[i]
	}
	return progress, err
}

// carryOut fences the old owners of what has moved, and wakes those concerned. Nothing depends on it: an owner's own
// fetch takes whatever has not been taken for it.
func (a *active) carryOut(ctx context.Context, v *view, o outcome) {
	err := errors.Join(
		each(o.granted, func(_ int, key partitionKey) error {
			if _, err := a.take(ctx, v, key); !errors.Is(err, errMoved) {
				return err
			}
			return nil
		}),
		each(o.freed, func(_ int, key partitionKey) error { return a.stopHolding(ctx, key, o.before[key]) }),
	)
	a.tell(o.affected)
	if len(o.freed) > 0 {
		a.tellCommitted(v) // A claimed partition does not wait at a barrier for one that nobody owns.
	}
	log := a.cfg.Log
	if err != nil {
		log.Warn("a hand-over is left for the new owner to finish", "group", a.id, "error", err)
	}
	for _, name := range o.expired {
		log.Info("a lease expired", "region", a.cfg.Region, "group", v.plan.group.Name, "group_id", a.id, "consumer", name)
	}
}

// settle finishes the hand-over of any of keys that is ready, and moves any whose checkpoint has reached a mark.
func (a *active) settle(ctx context.Context, v *view, keys []partitionKey) (*view, error) {
	moving := v.moving(keys)
	if len(moving) == 0 && !a.pastMark(v, keys) {
		return v, nil
	}
	asked := time.Now()
	if err := a.refresh(ctx, moving); err != nil {
		return nil, err
	}
	return a.transitionUnless(ctx, func(v *view) bool {
		return v.asOf.After(asked) && len(v.moving(keys)) == 0 && !a.pastMark(v, keys)
	}, nil)
}

// pastMark reports whether the view has yet to take in that one of keys has changed lane, or been read to its end.
func (a *active) pastMark(v *view, keys []partitionKey) bool {
	return len(v.plan.marks) > 0 && slices.ContainsFunc(keys, func(key partitionKey) bool {
		marks, slot := v.plan.marks[key], v.Slots[key]
		cp, _ := a.cached(key)
		return !slot.Canary && reached(marks.canaryFrom, cp.Offset) ||
			slot.Owner != "" && slot.Claimed == "" && slot.MovingTo == "" && reached(marks.final, cp.Offset)
	})
}
