package groups

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// Page returns a group's settings, its consumers, and its progress in each partition.
func (c *Coordinator) Page(ctx context.Context, g *Group) (api.GroupPage, error) {
	a := c.activate(g)
	v, err := a.look(ctx)
	if err == nil {
		v, err = a.settle(ctx, v, v.plan.partitions)
	}
	if err != nil {
		return api.GroupPage{}, err
	}
	s, err := c.cfg.Leases.Load(ctx, g.ID, v.State)
	if err != nil {
		return api.GroupPage{}, err
	}
	v = &view{State: s.State, plan: v.plan}
	v.index()

	page := api.GroupPage{
		Group: c.Describe(v.plan.group), Consumers: []api.GroupConsumer{},
		Partitions: make([]api.GroupPartition, len(v.plan.partitions)),
	}
	err = each(v.plan.partitions, func(i int, key partitionKey) (err error) {
		page.Partitions[i], err = a.describePartition(ctx, v, key, s.Delivered[key])
		return err
	})
	if err != nil {
		return api.GroupPage{}, err
	}
	setPartitions(&page, page.Partitions)
	for _, name := range slices.Sorted(maps.Keys(s.Members)) {
		page.Consumers = append(page.Consumers, a.describeConsumer(v, s, name))
	}
	page.Events, err = a.events(ctx)
	return page, err
}

// DescribeStored is Page for the reply to a change that has been stored, and so must not fail. Without Redis it leaves
// out consumers, owners and events. If JetStream fails too, it gives only the settings.
func (c *Coordinator) DescribeStored(ctx context.Context, g *Group) api.GroupPage {
	page, err := c.Page(ctx, g)
	if err == nil {
		return page
	}
	c.cfg.Log.Warn("a stored group is described only in part", "group", g.ID, "error", err)
	page = api.GroupPage{
		Group: c.Describe(g), Consumers: []api.GroupConsumer{}, Partitions: []api.GroupPartition{}, Events: []api.GroupEvent{},
	}
	if progress, err := c.Progress(ctx, g, false); err == nil {
		setPartitions(&page, progress.Partitions)
	}
	return page
}

// setPartitions puts partitions in a page, in order and with their total lag.
func setPartitions(page *api.GroupPage, partitions []api.GroupPartition) {
	slices.SortFunc(partitions, func(x, y api.GroupPartition) int { return x.Compare(y.PartitionRef) })
	page.Partitions = partitions
	for _, p := range partitions {
		page.Lag += p.Lag
	}
}

func (a *active) describeConsumer(v *view, s assignstore.Snapshot, name string) api.GroupConsumer {
	m := s.Members[name]
	consumer := api.GroupConsumer{
		Name: name, Lane: laneOf(m), Assignment: assignmentOf(m), Query: m.Query, OffsetEndTime: m.EndTime,
		Partitions: v.plan.refs(v.owned[name]), LastSeen: s.Deadlines[name].Add(-m.Timeout), LastFetch: s.Fetched[name],
	}
	for _, key := range v.owned[name] {
		if cp, _ := a.cached(key); cp.Owner == name {
			consumer.LastCommit = max(consumer.LastCommit, cp.CommittedAt)
		}
	}
	return consumer
}

func (a *active) describePartition(ctx context.Context, v *view, key partitionKey, delivered record.Offset) (api.GroupPartition, error) {
	slot := v.Slots[key]
	p := api.GroupPartition{
		PartitionRef: v.plan.ref(key), Lane: v.plan.partition(key).Lane(), Owner: slot.Owner, KeptFor: slot.KeptFor,
	}
	if slot.MovingTo != nobody {
		p.MovingTo = slot.MovingTo
	}
	// The checkpoint is read before the end, so that it never seems to be past it.
	cp, err := a.checkpoint(ctx, key)
	if err != nil {
		return p, err
	}
	bounds, err := a.cfg.Reader.Bounds(ctx, key, log.Fresh)
	p.Start, p.End, p.Committed = bounds.Start, bounds.End, cmp.Or(cp.Offset, v.plan.start(key))
	if err != nil || p.Committed == 0 {
		return p, err
	}
	if slot.Owner != "" {
		p.Delivered = max(delivered, p.Committed)
	}
	if v.plan.gated && !slot.Canary {
		w, err := a.barriers(ctx, v, v.Members[slot.Owner].EndTime).first(key)
		if err != nil {
			return p, err
		}
		if w != nil && max(p.Delivered, p.Committed, p.Start) >= w.from {
			p.WaitingFor = &api.Position{PartitionRef: v.plan.ref(w.key), Offset: w.until}
		}
	}
	if from := max(p.Committed, p.Start); from < p.End {
		p.Lag = uint64(p.End - from)
		oldest, err := a.cfg.Reader.TimeOf(ctx, key, from)
		if err != nil || oldest == 0 {
			return p, err
		}
		p.LagSeconds = api.SecondsOf(max(record.Now().Sub(oldest), 0))
	}
	return p, nil
}
