package groups

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
	"github.com/weir/weir/internal/topics"
)

// checkpointCache reads, caches and stores one group's checkpoints. Nothing else calls the store.
type checkpointCache struct {
	store log.Checkpoints
	group string

	mu    sync.Mutex
	byKey map[partitionKey]rules.Checkpoint
}

func newCheckpointCache(store log.Checkpoints, group string) *checkpointCache {
	return &checkpointCache{store: store, group: group, byKey: map[partitionKey]rules.Checkpoint{}}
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

// get is load for one checkpoint.
func (c *checkpointCache) get(ctx context.Context, key partitionKey, maxAge time.Duration) (rules.Checkpoint, error) {
	checkpoints, err := c.load(ctx, []partitionKey{key}, maxAge)
	if err != nil {
		return rules.Checkpoint{}, err
	}
	return checkpoints[0], nil
}

// load returns checkpoints as they were at most maxAge ago, in order.
func (c *checkpointCache) load(ctx context.Context, keys []partitionKey, maxAge time.Duration) ([]rules.Checkpoint, error) {
	stored, err := c.store.Checkpoints(ctx, c.group, keys, maxAge)
	if err != nil {
		return nil, err
	}
	checkpoints := make([]rules.Checkpoint, len(stored))
	for i, s := range stored {
		if cp, found := c.cached(s.Key); found && cp.Revision == s.Revision {
			checkpoints[i] = cp
			continue
		}
		checkpoints[i], err = groupstate.DecodeCheckpoint(s.Value, s.Revision)
		if err != nil {
			return nil, fmt.Errorf("the checkpoint of partition %d of topic %s: %w", s.Key.Partition, s.Key.Topic, err)
		}
		c.put(s.Key, checkpoints[i])
	}
	return checkpoints, nil
}

// refresh brings the cached checkpoints of keys up to date.
func (c *checkpointCache) refresh(ctx context.Context, keys []partitionKey) error {
	_, err := c.load(ctx, keys, log.Fresh)
	return err
}

// checkpointChange is a change to several checkpoints, each of which is decided by itself.
type checkpointChange struct {
	keys []partitionKey
	// trust, if set, accepts a cached copy to start from. A write that is based on a stale one merely fails, and is decided again.
	trust func(i int, cp rules.Checkpoint) bool
	// allow, if set, says whether to edit a checkpoint that has been read. It is called for several at once, and may wait.
	allow func(i int, cp rules.Checkpoint) (bool, error)
	edit  func(i int, cp rules.Checkpoint) (rules.Checkpoint, error)
	// confirm is for a change that must rest on the current checkpoints even where it stores nothing (S4).
	confirm bool
}

// updateAll makes a change with one sync, unless it loses to another. It returns the checkpoints as they then stand.
func (c *checkpointCache) updateAll(ctx context.Context, ch checkpointChange) ([]rules.Checkpoint, error) {
	checkpoints := make([]rules.Checkpoint, len(ch.keys))
	var pending, unknown []int // indexes of keys
	for i, key := range ch.keys {
		pending = append(pending, i)
		cp, found := c.cached(key)
		checkpoints[i] = cp
		if !found || ch.trust == nil || !ch.trust(i, cp) {
			unknown = append(unknown, i)
		}
	}
	maxAge := log.Fresh
	if ch.confirm {
		maxAge = log.Confirmed
	}
	err := broker.OnConflict(ctx, func(bool) error {
		keys := make([]partitionKey, len(unknown))
		for n, i := range unknown {
			keys[n] = ch.keys[i]
		}
		loaded, err := c.load(ctx, keys, maxAge)
		if err != nil {
			return err
		}
		for n, i := range unknown {
			checkpoints[i] = loaded[n]
		}
		pending, err = ch.allowed(pending, checkpoints)
		if err != nil {
			return err
		}
		pending, err = c.swap(ctx, ch, pending, checkpoints)
		unknown = pending
		if err == nil && len(pending) > 0 {
			return broker.ErrConflict
		}
		return err
	})
	return checkpoints, err
}

// allowed returns those of the pending checkpoints that are to be edited.
func (ch checkpointChange) allowed(pending []int, checkpoints []rules.Checkpoint) ([]int, error) {
	if ch.allow == nil {
		return pending, nil
	}
	allowed := make([]bool, len(checkpoints))
	err := task.Each(pending, func(_, i int) (err error) {
		allowed[i], err = ch.allow(i, checkpoints[i])
		return err
	})
	return slices.DeleteFunc(pending, func(i int) bool { return !allowed[i] }), err
}

// swap edits and stores the pending checkpoints, and returns those that lost to another change.
func (c *checkpointCache) swap(ctx context.Context, ch checkpointChange, pending []int, checkpoints []rules.Checkpoint) (lost []int, err error) {
	var edited []int
	var swaps []log.Checkpoint
	for _, i := range pending {
		next, err := ch.edit(i, checkpoints[i])
		if err != nil {
			return nil, err
		}
		if next != checkpoints[i] {
			checkpoints[i], edited = next, append(edited, i)
			swaps = append(swaps, log.Checkpoint{Key: ch.keys[i], Value: next.Encode(), Revision: next.Revision})
		}
	}
	// A caller that hangs up must not leave the outcome unknown.
	revisions, err := c.store.SwapCheckpoints(context.WithoutCancel(ctx), c.group, swaps)
	for n, i := range edited {
		switch {
		case err != nil:
			c.invalidate(ch.keys[i])
		case revisions[n] == 0:
			lost = append(lost, i)
		default:
			checkpoints[i].Revision = revisions[n]
			c.put(ch.keys[i], checkpoints[i])
		}
	}
	return lost, err
}

// commit moves checkpoints up to their positions, where the tenures last. With exact, a commit that needs no write is still
// checked against the stored checkpoint, and not the cached one.
func (c *checkpointCache) commit(ctx context.Context, keys []partitionKey, positions map[partitionKey]rules.Position, exact bool,
) ([]rules.Checkpoint, []rules.CommitClass, error) {
	return c.commitAt(ctx, keys, positions, exact, record.Now())
}

// commitAt is commit at a given time. With zero, the checkpoints keep the time of their last commit.
func (c *checkpointCache) commitAt(ctx context.Context, keys []partitionKey, positions map[partitionKey]rules.Position, exact bool,
	now record.Millis,
) ([]rules.Checkpoint, []rules.CommitClass, error) {
	classes := make([]rules.CommitClass, len(keys))
	checkpoints, err := c.updateAll(ctx, checkpointChange{
		keys: keys, confirm: exact,
		trust: func(i int, cp rules.Checkpoint) bool {
			at := positions[keys[i]]
			return cp.Epoch == at.Epoch && (!exact || at.Next > cp.Offset)
		},
		edit: func(i int, cp rules.Checkpoint) (rules.Checkpoint, error) {
			at := positions[keys[i]]
			classes[i] = rules.ClassifyCommit(cp, at)
			if classes[i] == rules.CommitAccepted {
				cp.Offset, cp.CommittedAt = at.Next, cmp.Or(now, cp.CommittedAt)
			}
			return cp, nil
		},
	})
	return checkpoints, classes, err
}

// storeWith stores checkpoints and a transaction's records, all or none. It fails with broker.ErrConflict if a checkpoint has
// changed since it was loaded.
func (c *checkpointCache) storeWith(ctx context.Context, tx *topics.Transaction, keys []partitionKey, checkpoints []rules.Checkpoint) error {
	swaps := make([]log.Checkpoint, len(keys))
	for i, cp := range checkpoints {
		swaps[i] = log.Checkpoint{Key: keys[i], Value: cp.Encode(), Revision: cp.Revision}
	}
	// A caller that hangs up must not leave the outcome unknown.
	revision, err := tx.Commit(context.WithoutCancel(ctx), c.group, swaps)
	for i, cp := range checkpoints {
		if err != nil {
			c.invalidate(keys[i])
			continue
		}
		cp.Revision = revision
		c.put(keys[i], cp)
	}
	return err
}
