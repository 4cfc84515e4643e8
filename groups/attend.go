package groups

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/topics"
)

// defaultListingLease is for a group that was made with no lease_timeout. CLS's clients heartbeat every 20 seconds.
const defaultListingLease api.Seconds = 60

// Attend is the heartbeat of a consumer that has no lease token, as CLS's have none. It takes the partitions that the
// consumer is working on, and returns those that it should work on, by topic id. Listing a partition never confers it.
func (c *Coordinator) Attend(ctx context.Context, g *Group, name string, working []api.PartitionRef) ([]api.PartitionRef, error) {
	lane, err := api.LaneOf(name)
	if err != nil {
		return nil, err
	}
	a := c.activate(g)
	v, err := a.look(ctx)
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
	known := a.renewListing(ctx, v, name)
	if !known || a.pastMark(v, v.owned[name]) || v.Members[name].Timeout != m.Timeout || slices.ContainsFunc(v.owned[name], func(key partitionKey) bool {
		slot := v.Slots[key]
		return !slot.Told || slot.MovingTo != "" && !listed[key]
	}) {
		if v, err = a.transition(ctx, attend(name, m, listed)); err != nil {
			return nil, err
		}
	}

	keys := slices.DeleteFunc(slices.Clone(v.owned[name]), func(key partitionKey) bool {
		return !v.Slots[key].Told || v.Slots[key].MovingTo != ""
	})
	should := make([]api.PartitionRef, len(keys))
	err = each(keys, func(i int, key partitionKey) error {
		_, err := a.take(ctx, v, key)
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
func (a *active) renewListing(ctx context.Context, v *view, name string) bool {
	m := v.Members[name]
	if !m.Listing {
		return false
	}
	p, err := a.cfg.Leases.Renew(ctx, assignstore.Holder{Group: a.id, Name: name, Lease: m.Lease}, "")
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
	a := c.activate(g)
	if err := a.startIfLive(ctx, from); err != nil {
		return nil, err
	}
	p, err := a.currentPlan()
	if err != nil {
		return nil, err
	}
	if _, err := p.key(api.PartitionRef{Topic: t.ID, Partition: 1}); err != nil {
		return nil, err
	}
	offsets := make([]record.Offset, len(t.Partitions))
	err = each(t.Partitions, func(i int, partition topics.Partition) error {
		key := t.Key(partition.ID)
		cp, err := a.checkpoint(ctx, key)
		if offsets[i] = cmp.Or(cp.Offset, p.start(key)); err == nil && offsets[i] == 0 {
			offsets[i], err = c.cfg.Reader.OffsetAt(ctx, key, from)
		}
		return err
	})
	return offsets, err
}

func (a *active) startIfLive(ctx context.Context, start api.Moment) error {
	if err := a.cfg.Catalog.Sync(ctx); err != nil {
		return err
	}
	if p, err := a.currentPlan(); err != nil || p.group.Start != "" {
		return err
	}
	if v, err := a.look(ctx); err != nil || len(v.Members) == 0 {
		return err
	}
	return a.fixStart(ctx, start)
}

// fixStart gives the group a start, unless it has one.
func (a *active) fixStart(ctx context.Context, start api.Moment) error {
	resolver := a.newResolver()
	return a.cfg.Catalog.Change(ctx, func() (catalog.Write, error) {
		p, err := a.currentPlan()
		if err != nil || p.group.Start != "" {
			return catalog.Write{}, err
		}
		next := *p.group
		next.Start = start
		err = resolver.fixOffsets(ctx, &next)
		return a.groups.Put(&next), err
	})
}

// CommitAs commits for a listing consumer. With no name it is a reset.
//
// A position counts where the checkpoint's owner has that name, even after the lease has run out. Any other is ignored
// without an error, which would kill the client's worker while its heartbeats went on.
func (c *Coordinator) CommitAs(ctx context.Context, g *Group, name string, positions []api.Position) error {
	positions = slices.DeleteFunc(slices.Clone(positions), func(p api.Position) bool { return p.Offset < 1 })
	if len(positions) == 0 {
		return nil
	}
	if name == "" {
		_, err := c.Reset(ctx, g, api.ResetRequest{Offsets: positions})
		return err
	}
	a := c.activate(g)
	p, err := a.currentPlan()
	if err != nil {
		return err
	}
	err = each(positions, func(_ int, to api.Position) error {
		if key, err := p.key(to.PartitionRef); err == nil {
			return a.commitAs(ctx, name, key, to.Offset)
		}
		return nil
	})
	// A client that is shutting down stops heartbeating first, and then commits one partition a second.
	ctx, cancel := context.WithTimeout(ctx, afterCommitTimeout)
	defer cancel()
	if v, err := a.look(ctx); err == nil {
		a.renewListing(ctx, v, name)
		a.tellCommitted(v)
	}
	return err
}

func (a *active) commitAs(ctx context.Context, name string, key partitionKey, offset record.Offset) error {
	bounds, err := a.cfg.Reader.Bounds(ctx, key, log.Recent)
	if err == nil && offset > bounds.End {
		bounds, err = a.cfg.Reader.Bounds(ctx, key, log.Fresh)
	}
	if err != nil || offset > bounds.End {
		return err
	}
	counts := func(cp assignstore.Checkpoint) bool { return cp.Owner == name && offset > cp.Offset }
	_, err = a.update(ctx, key, counts, func(cp assignstore.Checkpoint) (assignstore.Checkpoint, error) {
		if counts(cp) {
			cp.Offset, cp.CommittedAt = offset, record.Now()
		}
		return cp, nil
	})
	return err
}
