package groups

import (
	"context"
	"errors"
	"maps"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// errMoved says that the view which a call was working from is out of date.
var errMoved = errors.New("the partition has moved")

func (a *active) cached(key partitionKey) (assignstore.Checkpoint, bool) {
	a.cacheMu.Lock()
	defer a.cacheMu.Unlock()
	cp, ok := a.cache[key]
	return cp, ok
}

func (a *active) allCached() map[partitionKey]assignstore.Checkpoint {
	a.cacheMu.Lock()
	defer a.cacheMu.Unlock()
	return maps.Clone(a.cache)
}

func (a *active) keep(key partitionKey, cp assignstore.Checkpoint) {
	a.cacheMu.Lock()
	defer a.cacheMu.Unlock()
	if cp.Revision >= a.cache[key].Revision {
		a.cache[key] = cp
	}
}

func (a *active) forget(key partitionKey) {
	a.cacheMu.Lock()
	defer a.cacheMu.Unlock()
	delete(a.cache, key)
}

func (a *active) forgetAll() {
	a.cacheMu.Lock()
	defer a.cacheMu.Unlock()
	clear(a.cache)
}

// checkpoint returns a checkpoint as it is now. A sole gateway has seen every change, and need not ask.
func (a *active) checkpoint(ctx context.Context, key partitionKey) (assignstore.Checkpoint, error) {
	if cp, ok := a.cached(key); ok && !a.cfg.Conn.Shared() {
		return cp, nil
	}
	return a.reread(ctx, key)
}

func (a *active) reread(ctx context.Context, key partitionKey) (assignstore.Checkpoint, error) {
	cp, err := a.cfg.Checkpoints.Get(ctx, a.id, key)
	if err == nil {
		a.keep(key, cp)
	}
	return cp, err
}

// refresh brings the cached checkpoints of keys up to date.
func (a *active) refresh(ctx context.Context, keys []partitionKey) error {
	return each(keys, func(_ int, key partitionKey) error {
		_, err := a.checkpoint(ctx, key)
		return err
	})
}

// update stores what edit makes of a checkpoint, and returns the checkpoint as it then stands. If trust accepts the
// cached copy, that is tried first: a write based on a stale one merely fails, and is decided again.
func (a *active) update(ctx context.Context, key partitionKey, trust func(assignstore.Checkpoint) bool,
	edit func(assignstore.Checkpoint) (assignstore.Checkpoint, error),
) (cp assignstore.Checkpoint, err error) {
	err = broker.OnConflict(ctx, func(again bool) (err error) {
		var ok bool
		if cp, ok = a.cached(key); again {
			cp, err = a.reread(ctx, key)
		} else if !ok || trust == nil || !trust(cp) {
			cp, err = a.checkpoint(ctx, key)
		}
		if err != nil {
			return err
		}
		next, err := edit(cp)
		if err != nil || next == cp {
			return err
		}
		// A caller that hangs up must not leave the outcome unknown.
		if cp, err = a.cfg.Checkpoints.Swap(context.WithoutCancel(ctx), a.id, key, next); err == nil {
			a.keep(key, cp)
		} else if !errors.Is(err, broker.ErrConflict) {
			a.forget(key)
		}
		return err
	})
	return cp, err
}

// take makes sure that a slot's tenure has begun, and returns a checkpoint of that tenure, which may not be the latest.
//
// The order matters: read the checkpoint, confirm the grant in Redis, then write on the revision that was read. A taker
// whose grant ends after it confirmed is then either beaten to the write, or overwritten by the next owner.
func (a *active) take(ctx context.Context, v *view, key partitionKey) (assignstore.Checkpoint, error) {
	slot := v.Slots[key]
	begun := func(cp assignstore.Checkpoint) bool { return cp.Grant == slot.Grant }
	return a.update(ctx, key, begun, func(cp assignstore.Checkpoint) (assignstore.Checkpoint, error) {
		if begun(cp) {
			return cp, nil
		}
		granted, err := a.cfg.Leases.Granted(ctx, a.id, key, slot.Grant)
		if err == nil && !granted {
			err = errMoved
		}
		return begin(cp, slot, v.Members[slot.Owner].Timeout, v.plan.start(key)), err
	})
}

// stopHolding notes that the consumer that had a slot is gone, so that nothing is kept for it if Redis is emptied. The
// epoch stays, so its last commit still counts until another consumer takes the partition.
func (a *active) stopHolding(ctx context.Context, key partitionKey, was assignstore.Slot) error {
	_, err := a.update(ctx, key, nil, func(cp assignstore.Checkpoint) (assignstore.Checkpoint, error) {
		if was.Grant != "" && cp.Grant == was.Grant || was.KeptFor != "" && cp.Owner == was.KeptFor && cp.Grant != a.view.Load().Slots[key].Grant {
			cp.Hold = 0
		}
		return cp, nil
	})
	return err
}

// commitAt moves a checkpoint up to a position, if its tenure lasts. With exact, a commit that needs no write is still
// judged against the stored checkpoint, and not the cached one.
func (a *active) commitAt(ctx context.Context, key partitionKey, at position, exact bool) (cp assignstore.Checkpoint, v verdict, err error) {
	trust := func(cp assignstore.Checkpoint) bool { return cp.Epoch == at.epoch && (!exact || at.next > cp.Offset) }
	cp, err = a.update(ctx, key, trust, func(cp assignstore.Checkpoint) (assignstore.Checkpoint, error) {
		if v = judge(cp, at); v == counts {
			cp.Offset, cp.CommittedAt = at.next, record.Now()
		}
		return cp, nil
	})
	return cp, v, err
}
