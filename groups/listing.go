package groups

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// defaultListingLease is for a group that was made with no lease_timeout. CLS's clients heartbeat every 20 seconds.
const defaultListingLease api.Seconds = 60

// Attend is the heartbeat of a consumer that has no lease token, as CLS's have none. It takes the partitions that the
// consumer is working on, and returns those that it should work on, by topic id. Naming a partition in a
// heartbeat does not assign it.
func (c *Coordinator) Attend(ctx context.Context, g *Group, name string, working []api.PartitionRef) ([]api.PartitionRef, error) {
	lane, err := api.LaneOf(name)
	if err != nil {
		return nil, err
	}
	gc := c.cacheFor(g)
	v, err := gc.currentView(ctx)
	if err != nil {
		return nil, err
	}
	listed := make(map[partitionKey]bool, len(working))
	for _, ref := range working {
		if key, err := v.plan.key(ref); err == nil {
			listed[key] = true
		}
	}
	m := assignstore.Member{
		Lease: rand.Text(), Listing: true, Canary: lane == api.CanaryLane,
		Timeout: cmp.Or(g.LeaseTimeout, defaultListingLease).Duration(),
	}
	known := gc.renewListing(ctx, v, name)
	newOrDropped := slices.ContainsFunc(v.owned[name], func(key partitionKey) bool {
		slot := v.Slots[key]
		return !slot.Told || slot.MovingTo != "" && !listed[key]
	})
	if !known || newOrDropped || gc.pastThreshold(v, v.owned[name]) || v.Members[name].Timeout != m.Timeout {
		if v, err = gc.applyEvent(ctx, rules.ListingHeartbeat(name, m, listed)); err != nil {
			return nil, err
		}
	}

	keys := slices.DeleteFunc(slices.Clone(v.owned[name]), func(key partitionKey) bool {
		return !v.Slots[key].Told || v.Slots[key].MovingTo != ""
	})
	checkpoints, err := gc.beginEpochs(ctx, v, keys)
	if err != nil {
		return nil, err
	}
	should := make([]api.PartitionRef, 0, len(keys))
	for i, key := range keys {
		if checkpoints[i].Grant == v.Slots[key].Grant {
			should = append(should, api.PartitionRef{Topic: key.Topic, Partition: key.Partition})
		}
	}
	slices.SortFunc(should, api.PartitionRef.Compare)
	return should, nil
}

// renewListing renews the lease of the listing consumer of that name, and reports whether there is one.
func (gc *groupCache) renewListing(ctx context.Context, v *view, name string) bool {
	m := v.Members[name]
	if !m.Listing {
		return false
	}
	p, err := gc.cfg.Leases.Renew(ctx, assignstore.Holder{Group: gc.id, Name: name, Lease: m.Lease}, "")
	return err == nil && p.Alive
}

// Offsets returns where a listing consumer should go on in each of a topic's partitions. A checkpoint wins over from.
//
// Such a consumer never commits where it started, so its successor would start from a later "end" and lose what came
// between. The first from that is asked while the group has a live consumer therefore fixes the group's start.
func (c *Coordinator) Offsets(ctx context.Context, g *Group, t *topics.Topic, from api.Moment) ([]record.Offset, error) {
	from, err := checkStart(cmp.Or(from, api.End))
	if err != nil {
		return nil, err
	}
	gc := c.cacheFor(g)
	if err := gc.startIfLive(ctx, from); err != nil {
		return nil, err
	}
	p, err := gc.currentPlan()
	if err != nil {
		return nil, err
	}
	if _, err := p.key(api.PartitionRef{Topic: t.ID, Partition: 1}); err != nil {
		return nil, err
	}
	// The consumer's commits will count from there (S4).
	keys := t.Keys()
	checkpoints, err := gc.checkpoints.load(ctx, keys, log.Confirmed)
	if err != nil {
		return nil, err
	}
	offsets := make([]record.Offset, len(keys))
	for i, key := range keys {
		offsets[i] = cmp.Or(checkpoints[i].Offset, p.start(key))
	}
	if !slices.Contains(offsets, 0) {
		return offsets, nil
	}
	starts, err := c.cfg.Reader.OffsetsAt(ctx, keys, from)
	if err != nil {
		return nil, err
	}
	for i, start := range starts {
		offsets[i] = cmp.Or(offsets[i], start)
	}
	return offsets, nil
}

func (gc *groupCache) startIfLive(ctx context.Context, start api.Moment) error {
	if p, err := gc.latestPlan(ctx); err != nil || p.group.Start != "" {
		return err
	}
	if v, err := gc.currentView(ctx); err != nil || len(v.Members) == 0 {
		return err
	}
	return gc.fixStart(ctx, start)
}

// CommitAs commits for a listing consumer. For a reset, use SetOffsets.
//
// A position counts where the checkpoint's owner has that name, even after the lease has run out. Any other is ignored
// without an error, which would kill the client's worker while its heartbeats went on.
func (c *Coordinator) CommitAs(ctx context.Context, g *Group, name string, positions []api.Position) error {
	if name == "" {
		return api.Errorf(api.InvalidArgument, "a commit needs the name of its consumer")
	}
	positions = withOffsets(positions)
	if len(positions) == 0 {
		return nil
	}
	gc := c.cacheFor(g)
	p, err := gc.currentPlan()
	if err != nil {
		return err
	}
	offsets, err := gc.withinEnds(ctx, p, positions)
	if err == nil {
		err = gc.commitAs(ctx, name, offsets)
	}
	// A client that is shutting down stops heartbeating first, and then commits one partition a second.
	ctx, cancel := context.WithTimeout(ctx, afterCommitTimeout)
	defer cancel()
	if v, err := gc.currentView(ctx); err == nil {
		gc.renewListing(ctx, v, name)
		gc.signalCommit(v)
	}
	return err
}

// withinEnds returns the highest position in each of the plan's partitions that is not past its end.
func (gc *groupCache) withinEnds(ctx context.Context, p *plan, positions []api.Position) (map[partitionKey]record.Offset, error) {
	offsets := map[partitionKey]record.Offset{}
	confirmed := false
	for _, to := range positions {
		key, err := p.key(to.PartitionRef)
		if err != nil {
			continue
		}
		bounds, err := gc.cfg.Reader.Bounds(ctx, key, log.Recent)
		// A position is ignored without a word, so not for an end that may be out of date (S4).
		if err == nil && to.Offset > bounds.End && !confirmed {
			bounds, err = gc.cfg.Reader.Bounds(ctx, key, log.Confirmed)
			confirmed = true
		}
		if err != nil {
			return nil, err
		}
		if to.Offset <= bounds.End {
			offsets[key] = max(offsets[key], to.Offset)
		}
	}
	return offsets, nil
}

func (gc *groupCache) commitAs(ctx context.Context, name string, offsets map[partitionKey]record.Offset) error {
	keys := slices.SortedFunc(maps.Keys(offsets), partitionKey.Compare)
	counts := func(i int, cp rules.Checkpoint) bool { return cp.Owner == name && offsets[keys[i]] > cp.Offset }
	_, err := gc.checkpoints.updateAll(ctx, checkpointChange{
		keys: keys, trust: counts, confirm: true,
		edit: func(i int, cp rules.Checkpoint) (rules.Checkpoint, error) {
			if counts(i, cp) {
				cp.Offset, cp.CommittedAt = offsets[keys[i]], record.Now()
			}
			return cp, nil
		},
	})
	return err
}
