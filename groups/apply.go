package groups

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/store/broker"
)

// applyEvent applies an event to the group, and carries out the effects.
func (gc *groupCache) applyEvent(ctx context.Context, e rules.Event) (*view, error) {
	return gc.applyEventUnless(ctx, func(*view) bool { return false }, e)
}

// applyEventUnless skips the work if a call ahead in the queue has already left the view as it is wanted.
func (gc *groupCache) applyEventUnless(ctx context.Context, done func(*view) bool, e rules.Event) (*view, error) {
	v, stored, err := gc.stepUnless(ctx, done, e)
	if stored == nil {
		return v, err
	}
	// The effects are owed to other consumers, whether or not this caller stays.
	ctx = context.WithoutCancel(ctx)
	gc.counters.add(stored.result)
	gc.applyEffects(ctx, v, stored.result)
	if gc.alreadyDrained(ctx, v, stored) {
		next, err := gc.applyEvent(ctx, nil)
		if err == nil {
			v = next
		}
	}
	return v, nil
}

// storedStep is a step whose state is in Redis.
type storedStep struct {
	input  rules.Input
	result rules.Result
}

// stepUnless runs the rules and stores their state, under the lock. It returns no step if it failed, or if done.
func (gc *groupCache) stepUnless(ctx context.Context, done func(*view) bool, e rules.Event) (*view, *storedStep, error) {
	if err := gc.stepLock.acquire(ctx); err != nil {
		return nil, nil, err
	}
	defer gc.stepLock.release()
	v := gc.view.Load()
	if done(v) {
		return v, nil, nil
	}
	// A caller that hangs up must not leave it unknown whether the state was stored.
	ctx = context.WithoutCancel(ctx)
	var stored storedStep
	err := broker.OnConflict(ctx, func(bool) (err error) {
		v, stored.input, stored.result, err = gc.tryStep(ctx, e)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	// This is inside the lock so that events are kept in order. Losing one harms nothing.
	_ = gc.recordEvent(ctx, v, stored.input, stored.result)
	return v, &stored, nil
}

// alreadyDrained reports whether a hand-over that a step began can finish now. A commit may have landed since the
// checkpoints were cached, and have seen no hand-over to finish.
func (gc *groupCache) alreadyDrained(ctx context.Context, v *view, stored *storedStep) bool {
	if err := gc.checkpoints.refresh(ctx, stored.result.Draining); err != nil {
		return false
	}
	return slices.ContainsFunc(stored.result.Draining, func(key partitionKey) bool {
		cp, _ := gc.checkpoints.cached(key)
		return rules.Drained(v.Slots[key], stored.input.Delivered[key], cp)
	})
}

func (gc *groupCache) tryStep(ctx context.Context, e rules.Event) (*view, rules.Input, rules.Result, error) {
	in, p, err := gc.loadInput(ctx)
	if err != nil {
		return nil, in, rules.Result{}, err
	}
	result, err := rules.Apply(in, e)
	if err != nil {
		return nil, in, result, err
	}
	asOf := time.Now()
	stored, err := gc.cfg.Leases.Store(ctx, gc.id, in.Snapshot, result.State, result.Due)
	if err == nil && !stored {
		err = broker.ErrConflict
	}
	if err != nil {
		return nil, in, result, err
	}
	return gc.cacheView(result.State, p, asOf, result.Due), in, result, nil
}

// loadInput collects the input for a step.
func (gc *groupCache) loadInput(ctx context.Context) (in rules.Input, p *plan, err error) {
	if in.Snapshot, err = gc.cfg.Leases.Load(ctx, gc.id, gc.view.Load().State); err != nil {
		return in, nil, err
	}
	if p, err = gc.planFor(ctx, in.State); err != nil {
		return in, nil, err
	}
	if in.Version == "" {
		// The checkpoints name each partition's last owner, so they must be current (S4).
		if _, err = gc.checkpoints.load(ctx, p.Partitions, log.Confirmed); err != nil {
			return in, nil, err
		}
		// Reading them may have taken long, and leases run from the snapshot's time.
		if in.Snapshot, err = gc.cfg.Leases.Load(ctx, gc.id, in.State); err != nil {
			return in, nil, err
		}
		// Another gateway has stored a state meanwhile, perhaps for a newer plan.
		if in.Version != "" {
			return in, nil, broker.ErrConflict
		}
	}
	if in.Progress, err = gc.progressForStep(ctx, p, in.State); err != nil {
		return in, nil, err
	}
	if p.CountCrashes {
		in.ServingFor = gc.uptime.servingFor()
	}
	in.Settings, in.Checkpoints, in.NewVersion = &p.Settings, gc.checkpoints.allCached(), assignstore.Version(rand.Text()[:16])
	return in, p, nil
}

// applyEffects fences the old owners of what has moved, and wakes those concerned. Nothing depends on it: an owner's own
// fetch begins any epoch that has not been begun for it.
func (gc *groupCache) applyEffects(ctx context.Context, v *view, result rules.Result) {
	_, err := gc.beginEpochs(ctx, v, result.Granted)
	err = errors.Join(err, gc.stopKeeping(ctx, result.Freed, result.Before))
	gc.wakeConsumers(result.Affected)
	if len(result.Freed) > 0 {
		gc.signalCommit(v) // A claimed partition does not wait at a barrier for one that nobody owns.
	}
	if err != nil {
		gc.cfg.Log.Warn("a hand-over is left for the new owner to finish", "group", gc.id, "error", err)
	}
	for _, name := range result.Expired {
		gc.cfg.Log.Info("a lease expired", "group", v.plan.group.Name, "group_id", gc.id, "consumer", name)
	}
}
