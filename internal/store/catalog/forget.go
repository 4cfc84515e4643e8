package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

const (
	// KeepDeletions is the least time for which a deletion is on record, unless the catalog is crowded. The most is about twice that.
	KeepDeletions = 24 * time.Hour
	// keepWhenCrowded takes its place while over maxDeletions are waiting. It outlasts the calls that a deletion may have overtaken.
	keepWhenCrowded = 5 * time.Minute
	maxDeletions    = 10_000

	forgetEvery        = 10 * time.Minute
	forgetCrowdedEvery = time.Minute

	horizonKey = "catalog.horizon"
)

// horizon says which deletions may be missing from the stream. It is stored before any is purged, so a copy that has
// missed one always finds out.
type horizon struct {
	Forgotten Revision `json:"forgotten"` // deletions up to here may be purged
	// Next becomes Forgotten once the time for which deletions are kept has passed since NextAt.
	Next   Revision      `json:"next"`
	NextAt record.Millis `json:"next_at"`
}

// docKey names a document.
type docKey struct{ kind, id string }

func (k docKey) String() string { return k.kind + "." + k.id }

// BeforeForgetting has cleanUp called for each deleted document of a kind, which stays on record until that succeeds. So
// whatever goes by the record of a deletion is done, however long it failed or no gateway ran.
func (c *Catalog) BeforeForgetting(kind string, cleanUp func(ctx context.Context, id string) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanUps[kind] = cleanUp
}

// KeepForgetting runs Forget now and then, until stop. Start it once every clean-up is set. allowed must be false for as
// long as a gateway of format 1 may follow the catalog, since that would not notice a deletion which it had missed.
func (c *Catalog) KeepForgetting(allowed func(context.Context) bool) (stop func()) {
	tasks := task.NewGroup(c.log)
	lastRound := time.Now()
	tasks.Every("forgetting deletions", forgetCrowdedEvery, func(ctx context.Context) {
		if time.Since(lastRound) < forgetEvery && !c.crowded() {
			return
		}
		lastRound = time.Now()
		if !allowed(ctx) {
			return
		}
		err := c.Forget(ctx, record.Now())
		if err != nil && ctx.Err() == nil {
			c.log.Warn("old deletions stay in the catalog; will go on trying", "error", err)
		}
	})
	return tasks.Stop
}

// Forget removes old deletions from the stream and from this copy. Every gateway calls it for its own copy.
func (c *Catalog) Forget(ctx context.Context, now record.Millis) error {
	if err := c.Change(ctx, func() (Write, error) { return c.moveHorizon(now), nil }); err != nil {
		return err
	}
	// The spare must have the horizon before it lacks a deletion.
	if err := c.copyToSpare(ctx, noRecopy); err != nil {
		return err
	}
	var failures []error
	for key, revision := range c.oldDeletions() {
		err := c.cleanUp(ctx, key)
		if err != nil {
			failures = append(failures, fmt.Errorf("clean up after %s %s: %w", key.kind, key.id, err))
		} else if err = c.purge(ctx, key, revision); err != nil {
			return err
		}
		if len(failures) == maxFailedCleanUps {
			break
		}
	}
	return errors.Join(failures...)
}

// maxFailedCleanUps ends a round in which each would wait out the same time-out. The next takes them in another order.
const maxFailedCleanUps = 10

// crowded reports whether too many deletions are on record, not counting those that the horizon has passed.
func (c *Catalog) crowded() bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	waiting := 0
	for _, revision := range c.deleted {
		if revision > c.horizon.Forgotten {
			waiting++
		}
	}
	return waiting > c.maxDeletions
}

// moveHorizon writes nothing to a catalog that has no deletions to wait for.
func (c *Catalog) moveHorizon(now record.Millis) Write {
	keep := KeepDeletions
	if c.crowded() {
		keep = keepWhenCrowded
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	h := c.horizon
	if h.Next > h.Forgotten && now.Sub(h.NextAt) < keep {
		return Write{}
	}
	h.Forgotten = h.Next
	for _, revision := range c.deleted {
		if revision > h.Next {
			h.Next, h.NextAt = revision, now
		}
	}
	if h == c.horizon {
		return Write{}
	}
	data, err := json.Marshal(h)
	return Write{key: horizonKey, data: data, err: err}
}

// oldDeletions leaves out kinds that have no Table here, whose clean-ups only a later release knows.
func (c *Catalog) oldDeletions() map[docKey]Revision {
	c.mu.RLock()
	defer c.mu.RUnlock()
	old := map[docKey]Revision{}
	for key, revision := range c.deleted {
		if revision <= c.horizon.Forgotten && c.tables[key.kind] != nil {
			old[key] = revision
		}
	}
	return old
}

func (c *Catalog) cleanUp(ctx context.Context, key docKey) error {
	c.mu.RLock()
	cleanUp := c.cleanUps[key.kind]
	c.mu.RUnlock()
	if cleanUp == nil {
		return nil
	}
	return cleanUp(ctx, key.id)
}

// purge spares a document that has been stored again under the same id.
func (c *Catalog) purge(ctx context.Context, key docKey, deletion Revision) error {
	// The spare goes first, or it could be left with the document and nothing to say that it was deleted.
	if err := c.purgeSpare(ctx, key.String(), deletion); err != nil {
		return err
	}
	if err := c.stream.PurgeKey(ctx, key.String(), deletion); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.deleted[key] == deletion {
		delete(c.deleted, key)
	}
	return nil
}

// dropMissed ends a catch-up. If deletions have been forgotten since the last one, it removes the documents that the
// stream no longer has. They do not count as Deleted, since absence must remove no data, and their clean-ups are done.
func (c *Catalog) dropMissed(ctx context.Context, reached Revision) error {
	suspects := c.suspects()
	if len(suspects) > 0 {
		keys, err := c.stream.Keys(ctx)
		if err != nil {
			return err
		}
		for _, key := range keys {
			delete(suspects, key)
		}
	}
	for key := range suspects {
		// A listing comes in pages, and may skip a key while others come and go.
		_, err := c.stream.Get(ctx, key)
		if errors.Is(err, broker.ErrNoMessage) {
			err = c.drop(suspects[key])
		}
		if err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.complete = reached
	return nil
}

// suspects returns the documents whose deletions this copy may have missed, by their keys in the stream.
func (c *Catalog) suspects() map[string]docKey {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.complete >= c.horizon.Forgotten {
		return nil
	}
	suspects := map[string]docKey{}
	for key, revision := range c.live {
		if revision < c.horizon.Forgotten {
			suspects[key.String()] = key
		}
	}
	return suspects
}

func (c *Catalog) drop(key docKey) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.live, key)
	delete(c.unclaimed, key.String())
	if table := c.tables[key.kind]; table != nil {
		return table(key.id, broker.Message{})
	}
	return nil
}
