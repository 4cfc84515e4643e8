package groups

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/catalog"
)

// forgetAfter is how long a group's cache outlives its last call on this gateway.
const forgetAfter = 10 * time.Minute

// groupCache is what this gateway remembers of a group that is in use: its plan, its view and its checkpoints.
type groupCache struct {
	cfg      *Config
	groups   *catalog.Table[Group, *Group]
	signals  *signalBus
	counters *counters
	uptime   *uptime

	id        string
	lastUsed  atomic.Int64 // UNIX seconds
	lastInUse atomic.Int64 // likewise, for its history

	plan atomic.Pointer[plan]
	view atomic.Pointer[view]
	// One step runs at a time here, so that they collide only with other gateways'. Loads have their own lock,
	// so that heartbeats do not queue behind a rush of joins.
	stepLock, loadLock lock
	queue              eventQueue

	checkpoints *checkpointCache
	confirmed   confirmedProgress
}

func (c *Coordinator) cacheFor(g *Group) *groupCache {
	c.mu.Lock()
	defer c.mu.Unlock()
	gc := c.caches[g.ID]
	if gc == nil {
		gc = &groupCache{
			cfg: &c.cfg, groups: c.groups, signals: c.signals, counters: &c.counters, uptime: &c.uptime,
			id: g.ID, stepLock: make(lock, 1), loadLock: make(lock, 1),
			checkpoints: newCheckpointCache(c.cfg.CheckpointStore, g.ID),
		}
		gc.view.Store(&view{})
		c.caches[g.ID] = gc
	}
	gc.lastUsed.Store(time.Now().Unix())
	return gc
}

func (c *Coordinator) dropCache(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.caches, id)
}

// dropIdleCaches forgets the groups that have had no call for a while, and those that are gone.
func (c *Coordinator) dropIdleCaches(context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, gc := range c.caches {
		if time.Since(time.Unix(gc.lastUsed.Load(), 0)) > forgetAfter || c.groups.Get(id) == nil {
			delete(c.caches, id)
		}
	}
}

// lock is a mutex that a caller can give up on.
type lock chan struct{}

func (l lock) acquire(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return api.Errorf(api.Unavailable, "the group is busy; try again").Because(ctx.Err())
	}
}

func (l lock) release() { <-l }
