package groups

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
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
	should := make([]api.PartitionRef, len(keys))
	err = task.Each(keys, func(i int, key partitionKey) error {
		_, err := gc.beginEpoch(ctx, v, key)
		if errors.Is(err, errMoved) {
			return nil
		}
		should[i] = api.PartitionRef{Topic: key.Topic, Partition: key.Partition}
		return err
	})
	should = slices.DeleteFunc(should, func(ref api.PartitionRef) bool { return ref.Topic == "" })
	slices.SortFunc(should, api.PartitionRef.Compare)
	return should, err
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
	offsets := make([]record.Offset, len(t.Partitions))
	err = task.Each(t.Partitions, func(i int, partition topics.Partition) error {
		key := t.Key(partition.ID)
		cp, err := gc.checkpoints.get(ctx, key)
		offsets[i] = cmp.Or(cp.Offset, p.start(key))
		if err == nil && offsets[i] == 0 {
			offsets[i], err = c.cfg.Reader.OffsetAt(ctx, key, from)
		}
		return err
	})
	return offsets, err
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
	err = task.Each(positions, func(_ int, to api.Position) error {
		if key, err := p.key(to.PartitionRef); err == nil {
			return gc.commitAs(ctx, name, key, to.Offset)
		}
		return nil
	})
	// A client that is shutting down stops heartbeating first, and then commits one partition a second.
	ctx, cancel := context.WithTimeout(ctx, afterCommitTimeout)
	defer cancel()
	if v, err := gc.currentView(ctx); err == nil {
		gc.renewListing(ctx, v, name)
		gc.signalCommit(v)
	}
	return err
}

func (gc *groupCache) commitAs(ctx context.Context, name string, key partitionKey, offset record.Offset) error {
	bounds, err := gc.cfg.Reader.Bounds(ctx, key, log.Recent)
	if err == nil && offset > bounds.End {
		bounds, err = gc.cfg.Reader.Bounds(ctx, key, log.Fresh)
	}
	if err != nil || offset > bounds.End {
		return err
	}
	counts := func(cp rules.Checkpoint) bool { return cp.Owner == name && offset > cp.Offset }
	_, err = gc.checkpoints.update(ctx, key, counts, func(cp rules.Checkpoint) (rules.Checkpoint, error) {
		if counts(cp) {
			cp.Offset, cp.CommittedAt = offset, record.Now()
		}
		return cp, nil
	})
	return err
}
