package groups

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
)

// afterCommitTimeout bounds the part of a commit that uses Redis. A commit must succeed without it.
const afterCommitTimeout = 500 * time.Millisecond

// Commit stores a cursor's positions. It needs no lease: the cursor's epochs say whether it counts.
func (c *Coordinator) Commit(ctx context.Context, g *Group, _ string, request api.CommitRequest) (api.CommitReply, error) {
	if request.Cursor == "" {
		return api.CommitReply{}, api.Errorf(api.InvalidArgument, "cursor is required; pass the one from a fetch")
	}
	a := c.activate(g)
	cur, p, err := a.readCursor(ctx, g, request.Cursor)
	if err != nil {
		return api.CommitReply{}, err
	}
	if err := cur.lower(p, request.Offsets); err != nil {
		return api.CommitReply{}, err
	}
	result, err := a.commit(ctx, p, cur, true)
	if err != nil {
		return api.CommitReply{}, err
	}
	if len(result.advanced) > 0 {
		a.afterCommit(ctx, result.advanced)
	}
	if len(result.stale) > 0 {
		first := result.stale[0]
		refusal := api.Errorf(api.StaleCommit, "%d of the cursor's partitions, such as %d of topic %q, have passed to another "+
			"tenure and were not committed; their records will be delivered again", len(result.stale), first.Partition, first.Topic)
		refusal.Partitions = result.stale
		return api.CommitReply{}, refusal
	}
	return api.CommitReply{Committed: result.committed}, nil
}

// readCursor decodes a cursor, and returns it with a plan that knows its partitions. Those that the group no longer
// subscribes to are dropped.
func (a *active) readCursor(ctx context.Context, g *Group, text string) (cursor, *plan, error) {
	cur, err := g.decodeCursor(text)
	if err != nil {
		return cur, nil, err
	}
	p, err := a.currentPlan()
	unknown := func(key partitionKey) bool { return !p.has(key) }
	if err == nil && slices.ContainsFunc(slices.Collect(maps.Keys(cur.positions)), unknown) {
		if err = a.cfg.Catalog.Sync(ctx); err == nil {
			p, err = a.currentPlan()
		}
		cur.dropped = map[partitionKey]bool{}
		for key := range cur.positions {
			if err == nil && unknown(key) {
				cur.dropped[key] = true
				delete(cur.positions, key)
			}
		}
	}
	return cur, p, err
}

// lower moves positions back, for a batch that is partly done. An unknown name is refused, since it may be that of a
// renamed topic whose position would then be committed whole.
func (c cursor) lower(p *plan, offsets []api.Position) error {
	for i, to := range offsets {
		if c.dropped[partitionKey{Topic: to.Topic, Partition: to.Partition}] {
			continue
		}
		key, err := p.key(to.PartitionRef)
		if err != nil {
			return err
		}
		at, ok := c.positions[key]
		if !ok {
			return api.Errorf(api.InvalidArgument, "offsets[%d]: partition %d of topic %q is not in the cursor", i, to.Partition, to.Topic)
		}
		if to.Offset < 1 || to.Offset > at.next {
			return api.Errorf(api.InvalidArgument, "offsets[%d].offset is %d; give the next offset to read, from 1 to the "+
				"cursor's %d", i, to.Offset, at.next)
		}
		c.positions[key] = position{epoch: at.epoch, next: to.Offset}
	}
	return nil
}

// commitResult gives the checkpoints after a commit.
type commitResult struct {
	committed, stale []api.Position
	advanced         []partitionKey
}

// commit stores what it can of a cursor.
func (a *active) commit(ctx context.Context, p *plan, cur cursor, exact bool) (commitResult, error) {
	keys := make([]partitionKey, 0, len(cur.positions))
	for key, at := range cur.positions {
		if cp, _ := a.cached(key); exact || cp.Epoch != at.epoch || cp.Offset < at.next {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, p.byName)
	positions, verdicts := make([]api.Position, len(keys)), make([]verdict, len(keys))
	err := each(keys, func(i int, key partitionKey) error {
		cp, v, err := a.commitAt(ctx, key, cur.positions[key], exact)
		positions[i], verdicts[i] = api.Position{PartitionRef: p.ref(key), Offset: cp.Offset}, v
		return err
	})
	result := commitResult{committed: make([]api.Position, 0, len(keys))}
	for i, v := range verdicts {
		if v == stale {
			result.stale = append(result.stale, positions[i])
			continue
		}
		result.committed = append(result.committed, positions[i])
		if v == counts {
			result.advanced = append(result.advanced, keys[i])
		}
	}
	return result, err
}

// afterCommit finishes any hand-over that was waiting for the commit. If it cannot, the owner's next call will.
func (a *active) afterCommit(ctx context.Context, keys []partitionKey) {
	ctx, cancel := context.WithTimeout(ctx, afterCommitTimeout)
	defer cancel()
	v, err := a.look(ctx)
	if err == nil {
		a.tellCommitted(v)
		_, err = a.settle(ctx, v, keys)
	}
	if err != nil {
		a.cfg.Log.Debug("a commit could not check for a hand-over", "group", a.id, "error", err)
	}
}

// tellCommitted wakes the fetches that are waiting to be done, or at a barrier.
func (a *active) tellCommitted(v *view) {
	if v.hasEnd || v.plan.gated {
		a.signal(signal{Group: a.id, About: committed})
	}
}
