package groups

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
)

// afterCommitTimeout bounds the part of a commit that uses Redis. A commit must succeed without it.
const afterCommitTimeout = 500 * time.Millisecond

// Commit stores a cursor's positions. It needs no lease: the cursor's epochs say whether it counts.
// An atomic commit goes through Prepare instead.
func (c *Coordinator) Commit(ctx context.Context, g *Group, _ string, request api.CommitRequest) (_ api.CommitReply, err error) {
	defer func() { c.uptime.note(ctx, err) }()
	if request.Cursor == "" {
		return api.CommitReply{}, errNoCursor()
	}
	if request.IsAtomic() {
		return api.CommitReply{}, errors.New("groups: an atomic commit must be prepared")
	}
	gc := c.cacheFor(g)
	cur, p, err := gc.readCursor(ctx, g, request.Cursor)
	if err != nil {
		return api.CommitReply{}, err
	}
	if err := gc.confirmDropped(ctx, p, cur); err != nil {
		return api.CommitReply{}, err
	}
	if err := cur.lower(p, request.Offsets); err != nil {
		return api.CommitReply{}, err
	}
	result, err := gc.commit(ctx, p, cur, true)
	if err != nil {
		return api.CommitReply{}, err
	}
	if len(result.advanced) > 0 {
		gc.afterCommit(ctx, result.advanced)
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

func errNoCursor() error {
	return api.Errorf(api.InvalidArgument, "cursor is required; pass the one from a fetch")
}

// readCursor decodes a cursor, and returns it with a plan that knows its partitions. Those that the group no longer
// subscribes to are dropped.
func (gc *groupCache) readCursor(ctx context.Context, g *Group, text string) (cursor, *plan, error) {
	cur, err := g.decodeCursor(text)
	if err != nil {
		return cur, nil, err
	}
	p, err := gc.currentPlan()
	unknown := func(key partitionKey) bool { return !p.has(key) }
	if err == nil && slices.ContainsFunc(slices.Collect(maps.Keys(cur.positions)), unknown) {
		p, err = gc.latestPlan(ctx)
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

// confirmDropped fails on a gateway that is cut off, whose plan may lack a cursor's partitions only because it is stale (S4).
// If the cursor has any partition left, storing that does the same.
func (gc *groupCache) confirmDropped(ctx context.Context, p *plan, cur cursor) error {
	if len(cur.dropped) == 0 || len(cur.positions) > 0 {
		return nil
	}
	_, err := gc.checkpoints.load(ctx, p.Partitions, log.Confirmed)
	return err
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
		if to.Offset < 1 || to.Offset > at.Next {
			return api.Errorf(api.InvalidArgument, "offsets[%d].offset is %d; give the next offset to read, from 1 to the "+
				"cursor's %d", i, to.Offset, at.Next)
		}
		c.positions[key] = rules.Position{Epoch: at.Epoch, Next: to.Offset}
	}
	return nil
}

// commitResult gives the checkpoints after a commit.
type commitResult struct {
	committed, stale []api.Position
	advanced         []partitionKey
}

// commit stores what it can of a cursor.
func (gc *groupCache) commit(ctx context.Context, p *plan, cur cursor, exact bool) (commitResult, error) {
	keys := make([]partitionKey, 0, len(cur.positions))
	for key, at := range cur.positions {
		if cp, _ := gc.checkpoints.cached(key); exact || cp.Epoch != at.Epoch || cp.Offset < at.Next {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, p.byName)
	checkpoints, classes, err := gc.checkpoints.commit(ctx, keys, cur.positions, exact)
	if err != nil {
		return commitResult{}, err
	}
	result := commitResult{committed: make([]api.Position, 0, len(keys))}
	for i, class := range classes {
		position := api.Position{PartitionRef: p.ref(keys[i]), Offset: checkpoints[i].Offset}
		if class == rules.CommitStale {
			result.stale = append(result.stale, position)
			continue
		}
		result.committed = append(result.committed, position)
		if class == rules.CommitAccepted {
			result.advanced = append(result.advanced, keys[i])
		}
	}
	return result, nil
}

// afterCommit finishes any hand-over that was waiting for the commit. If it cannot, the owner's next call will.
func (gc *groupCache) afterCommit(ctx context.Context, keys []partitionKey) {
	ctx, cancel := context.WithTimeout(ctx, afterCommitTimeout)
	defer cancel()
	v, err := gc.currentView(ctx)
	if err == nil {
		gc.signalCommit(v)
		_, err = gc.finishHandOvers(ctx, v, keys)
	}
	if err != nil {
		gc.cfg.Log.Debug("a commit could not check for a hand-over", "group", gc.id, "error", err)
	}
}
