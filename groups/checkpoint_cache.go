package groups

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

// checkpointStore keeps checkpoints durably. Groups are named by id.
type checkpointStore interface {
	// Get returns a checkpoint as it is now. One that was never stored is zero.
	Get(ctx context.Context, group string, key partitionKey) (rules.Checkpoint, error)
	// Swap stores cp, and returns it with its new revision. It fails with broker.ErrConflict unless the stored copy is
	// still at cp.Revision.
	Swap(ctx context.Context, group string, key partitionKey, cp rules.Checkpoint) (rules.Checkpoint, error)
	// Drop removes all of a group's checkpoints.
	Drop(ctx context.Context, group string) error
}

// checkpointCache reads, caches and stores one group's checkpoints. Nothing else calls the store.
type checkpointCache struct {
	store  checkpointStore
	group  string
	shared bool // whether other gateways may write to the store

	mu    sync.Mutex
	byKey map[partitionKey]rules.Checkpoint
}

func newCheckpointCache(store checkpointStore, group string, shared bool) *checkpointCache {
	return &checkpointCache{store: store, group: group, shared: shared, byKey: map[partitionKey]rules.Checkpoint{}}
}

// cached returns the last copy seen, which may be old.
func (c *checkpointCache) cached(key partitionKey) (rules.Checkpoint, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cp, ok := c.byKey[key]
	return cp, ok
}

func (c *checkpointCache) allCached() map[partitionKey]rules.Checkpoint {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.byKey)
}

func (c *checkpointCache) put(key partitionKey, cp rules.Checkpoint) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cp.Revision >= c.byKey[key].Revision {
		c.byKey[key] = cp
	}
}

func (c *checkpointCache) invalidate(key partitionKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byKey, key)
}

func (c *checkpointCache) invalidateAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.byKey)
}

// get returns a checkpoint as it is now. A sole gateway has seen every change, and need not ask.
func (c *checkpointCache) get(ctx context.Context, key partitionKey) (rules.Checkpoint, error) {
	if cp, ok := c.cached(key); ok && !c.shared {
		return cp, nil
	}
	return c.load(ctx, key)
}

func (c *checkpointCache) load(ctx context.Context, key partitionKey) (rules.Checkpoint, error) {
	cp, err := c.store.Get(ctx, c.group, key)
	if err == nil {
		c.put(key, cp)
	}
	return cp, err
}

// refresh brings the cached checkpoints of keys up to date.
func (c *checkpointCache) refresh(ctx context.Context, keys []partitionKey) error {
	return task.Each(keys, func(_ int, key partitionKey) error {
		_, err := c.get(ctx, key)
		return err
	})
}

// update stores what edit makes of a checkpoint, and returns the checkpoint as it then stands. If trust accepts the
// cached copy, that is tried first: a write based on a stale one merely fails, and is decided again.
func (c *checkpointCache) update(ctx context.Context, key partitionKey, trust func(rules.Checkpoint) bool,
	edit func(rules.Checkpoint) (rules.Checkpoint, error),
) (cp rules.Checkpoint, err error) {
	err = broker.OnConflict(ctx, func(again bool) (err error) {
		var ok bool
		cp, ok = c.cached(key)
		if again {
			cp, err = c.load(ctx, key)
		} else if !ok || trust == nil || !trust(cp) {
			cp, err = c.get(ctx, key)
		}
		if err != nil {
			return err
		}
		next, err := edit(cp)
		if err != nil || next == cp {
			return err
		}
		// A caller that hangs up must not leave the outcome unknown.
		cp, err = c.store.Swap(context.WithoutCancel(ctx), c.group, key, next)
		if err == nil {
			c.put(key, cp)
		} else if !errors.Is(err, broker.ErrConflict) {
			c.invalidate(key)
		}
		return err
	})
	return cp, err
}

// commit moves a checkpoint up to a position, if its tenure lasts. With exact, a commit that needs no write is still
// checked against the stored checkpoint, and not the cached one.
func (c *checkpointCache) commit(ctx context.Context, key partitionKey, at rules.Position, exact bool,
) (cp rules.Checkpoint, class rules.CommitClass, err error) {
	trust := func(cp rules.Checkpoint) bool { return cp.Epoch == at.Epoch && (!exact || at.Next > cp.Offset) }
	cp, err = c.update(ctx, key, trust, func(cp rules.Checkpoint) (rules.Checkpoint, error) {
		class = rules.ClassifyCommit(cp, at)
		if class == rules.CommitAccepted {
			cp.Offset, cp.CommittedAt = at.Next, record.Now()
		}
		return cp, nil
	})
	return cp, class, err
}

func (c *checkpointCache) drop(ctx context.Context) error { return c.store.Drop(ctx, c.group) }
