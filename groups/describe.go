package groups

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
)

// Page returns a group's settings, its consumers, and its progress in each partition.
func (c *Coordinator) Page(ctx context.Context, g *Group) (api.GroupPage, error) {
	gc := c.cacheFor(g)
	v, err := gc.currentView(ctx)
	if err == nil {
		v, err = gc.finishHandOvers(ctx, v, v.plan.Partitions)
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

	partitions, err := gc.describePartitions(ctx, v, s.Delivered, log.Fresh)
	if err != nil {
		return api.GroupPage{}, err
	}
	detail := api.GroupPage{Group: c.Describe(v.plan.group), Consumers: []api.GroupConsumer{}}
	setPartitions(&detail, partitions)
	if err := gc.describeDeadLetters(ctx, v.plan, &detail); err != nil {
		return api.GroupPage{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Members)) {
		detail.Consumers = append(detail.Consumers, gc.describeConsumer(v, s, name))
	}
	detail.Events, err = gc.events(ctx)
	return detail, err
}

// DescribeStored is Page for the reply to a change that has been stored, and so must not fail. Without Redis it leaves
// out consumers, owners and events. If JetStream fails too, it gives only the settings.
func (c *Coordinator) DescribeStored(ctx context.Context, g *Group) api.GroupPage {
	detail, err := c.Page(ctx, g)
	if err == nil {
		return detail
	}
	c.cfg.Log.Warn("a stored group is described only in part", "group", g.ID, "error", err)
	detail = api.GroupPage{
		Group: c.Describe(g), Consumers: []api.GroupConsumer{}, Partitions: []api.GroupPartition{}, Events: []api.GroupEvent{},
	}
	if progress, err := c.Progress(ctx, g, false); err == nil {
		setPartitions(&detail, progress.Partitions)
	}
	return detail
}

// setPartitions puts partitions in a reply, in order and with their total lag.
func setPartitions(detail *api.GroupPage, partitions []api.GroupPartition) {
	slices.SortFunc(partitions, func(x, y api.GroupPartition) int { return x.Compare(y.PartitionRef) })
	detail.Partitions = partitions
	detail.Done = len(partitions) > 0
	for _, p := range partitions {
		detail.Lag += p.Lag
		detail.Done = detail.Done && p.Done
	}
}

func (gc *groupCache) describeConsumer(v *view, s assignstore.Snapshot, name string) api.GroupConsumer {
	m := s.Members[name]
	consumer := api.GroupConsumer{
		Name: name, Lane: laneOf(m), Assignment: assignmentOf(m), Query: m.Query, OffsetEndTime: m.EndTime,
		Partitions: v.plan.refs(v.owned[name]), LastSeen: s.Deadlines[name].Add(-m.Timeout), LastFetch: s.Fetched[name],
	}
	if m.IsKafka() {
		consumer.Kafka = &api.KafkaConsumer{ClientID: m.Kafka.ClientID, Generation: m.Kafka.Generation, Assignor: m.Kafka.Protocol}
	}
	for _, key := range v.owned[name] {
		if cp, _ := gc.checkpoints.cached(key); cp.Owner == name {
			consumer.LastCommit = max(consumer.LastCommit, cp.CommittedAt)
		}
	}
	return consumer
}

// describePartitions describes all of the plan's, in order, as they were at most maxAge ago.
func (gc *groupCache) describePartitions(ctx context.Context, v *view, delivered map[partitionKey]record.Offset, maxAge time.Duration,
) ([]api.GroupPartition, error) {
	// Checkpoints are read before ends, so that they never seem to be past them.
	checkpoints, err := gc.checkpoints.load(ctx, v.plan.Partitions, maxAge)
	if err != nil {
		return nil, err
	}
	// A partition that has never had an owner goes by the others' end time.
	var endTime record.Millis
	for _, cp := range checkpoints {
		endTime = max(endTime, cp.EndTime)
	}
	for i := range checkpoints {
		if checkpoints[i].Owner == "" && checkpoints[i].Offset == 0 {
			checkpoints[i].EndTime = endTime
		}
	}
	// After one failure the other partitions would each wait out the same one.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	partitions := make([]api.GroupPartition, len(checkpoints))
	err = task.Each(v.plan.Partitions, func(i int, key partitionKey) (err error) {
		partitions[i], err = gc.describePartition(ctx, v, key, checkpoints[i], delivered[key])
		if err != nil {
			cancel(err)
			return context.Cause(ctx)
		}
		return nil
	})
	return partitions, err
}

func (gc *groupCache) describePartition(ctx context.Context, v *view, key partitionKey, cp rules.Checkpoint, delivered record.Offset,
) (api.GroupPartition, error) {
	slot := v.Slots[key]
	p := api.GroupPartition{
		PartitionRef: v.plan.ref(key), Lane: v.plan.partition(key).Lane(), Owner: slot.Owner, KeptFor: slot.KeptFor,
		LastCommit: cp.LastCommit(),
	}
	if v.plan.CountCrashes && rules.Singly(cp) {
		p.SinglyUntil, p.Failures = cp.Crashes.Until, rules.Failures(cp)
	}
	if slot.MovingTo != rules.Nobody {
		p.MovingTo = slot.MovingTo
	}
	bounds, err := gc.cfg.Reader.Bounds(ctx, key, log.Recent)
	p.Start, p.End, p.Committed = bounds.Start, bounds.End, cmp.Or(cp.Offset, v.plan.start(key))
	if err != nil || p.Committed == 0 {
		return p, err
	}
	if slot.Owner != "" {
		p.Delivered = max(delivered, p.Committed)
	}
	if v.plan.hasBarriers && !slot.Canary {
		w, err := gc.barrierEstimate(ctx, v, v.Members[slot.Owner].EndTime).FirstUnmet(key)
		if err != nil {
			return p, err
		}
		if w != nil && max(p.Delivered, p.Committed, p.Start) >= w.From {
			p.WaitingFor = &api.Position{PartitionRef: v.plan.ref(w.Key), Offset: w.Until}
		}
	}
	return p, gc.measureLag(ctx, key, cp.EndTime, &p)
}

// measureLag counts none once all is committed up to an end time that has passed.
func (gc *groupCache) measureLag(ctx context.Context, key partitionKey, endTime record.Millis, p *api.GroupPartition) error {
	ended := endTime != 0 && endTime <= record.Now()
	from := max(p.Committed, p.Start)
	if from >= p.End {
		p.Done = ended
		return nil
	}
	oldest, err := gc.cfg.Reader.TimeOrOldest(ctx, key, from)
	p.Done = ended && oldest >= endTime
	if !p.Done {
		p.Lag = uint64(p.End - from)
	}
	if !p.Done && oldest != 0 {
		p.LagSeconds = api.SecondsOf(max(record.Now().Sub(oldest), 0))
	}
	return err
}
