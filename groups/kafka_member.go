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
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/topics"
)

// JoinKafka registers or renews a consumer, and makes the group if there is none. It returns the consumer's generation.
func (c *Coordinator) JoinKafka(ctx context.Context, l *topics.Logset, group, name string, join groupstate.KafkaJoin) (int32, error) {
	lane, err := api.LaneOf(name)
	if err != nil {
		return 0, err
	}
	if join.Session < 2*minHeartbeat.Duration() || join.Session > 2*maxHeartbeat.Duration() {
		return 0, api.Errorf(api.InvalidArgument, "the session timeout is %s; give %v to %v seconds", join.Session, 2*minHeartbeat, 2*maxHeartbeat)
	}
	g, err := c.subscribeKafka(ctx, l, group, join.Topics, true)
	if err != nil {
		return 0, err
	}
	gc := c.cacheFor(g)
	v, err := gc.currentView(ctx)
	if err != nil {
		return 0, err
	}
	m := assignstore.Member{
		Lease: rand.Text(), Listing: true, Canary: lane == api.CanaryLane, Timeout: join.Session,
		Kafka: groupstate.KafkaMember{
			Protocol: api.Clip(join.Assignor), ClientID: api.Clip(join.ClientID), Drain: min(max(join.Rebalance, 0), maxDrainTimeout.Duration()),
		},
	}
	gc.renewListing(ctx, v, name)
	stopKeepAlive := keepLeaseAlive(ctx, &c.cfg, assignstore.Holder{Group: g.ID, Name: name, Lease: m.Lease}, m.Timeout/4, m.Timeout)
	defer stopKeepAlive()
	v, err = gc.applyShared(ctx, name, rules.KafkaJoin(name, m, v.plan.keySet(join.Owned)))
	if err != nil {
		return 0, err
	}
	return v.Members[name].Kafka.Generation, nil
}

// subscribeKafka returns the group, which it makes or subscribes if need be. It gives it no start, so that the client's own rule
// applies where there is no checkpoint. With exact, the topics must be all of the group's.
func (c *Coordinator) subscribeKafka(ctx context.Context, l *topics.Logset, ref string, wanted []string, exact bool) (g *Group, err error) {
	resolver := newStartResolver(&c.cfg)
	decide := func() (write catalog.Write, err error) {
		g = c.groups.Child(l.ID, ref)
		if g == nil {
			g, err = c.newGroup(l, "the group's name", ref)
			if err != nil {
				return write, err
			}
		}
		ids, err := c.subscription(l.ID, wanted)
		added := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(g.Topics, id) })
		switch {
		case err != nil:
			return write, err
		case len(ids) == 0:
			return write, api.Errorf(api.InvalidArgument, "the consumer subscribes to no topic")
		case exact && len(g.Topics) > 0 && !sameSet(ids, g.Topics):
			return write, api.Errorf(api.Conflict, "group %q reads %q, and all of its consumers must; subscribe to those, change the "+
				"group, or use another", g.Name, c.Describe(g).Topics)
		case len(added) == 0 && !g.lacksFirstPartitions():
			return write, nil
		}
		g, err = c.withTopics(g, added)
		if err == nil {
			err = resolver.fixOffsets(g)
		}
		return c.groups.Put(g), err
	}
	write, err := decide()
	if err != nil || !write.Empty() {
		err = resolver.change(ctx, decide)
	}
	return g, err
}

// lacksFirstPartitions is true of a group with no start that was made, or given a topic, through the API.
func (g *Group) lacksFirstPartitions() bool {
	return g.Start == "" && slices.ContainsFunc(g.Topics, func(id string) bool { return g.FirstPartitions[id] == 0 })
}

func (c *Coordinator) withTopics(g *Group, added []string) (_ *Group, err error) {
	next := *g
	next.Topics, err = c.subscription(g.Parent, slices.Concat(g.Topics, added))
	if err != nil {
		return g, err
	}
	if len(added) > 0 {
		next.DeletedTopics = nil
	}
	next.FirstPartitions = map[string]int{}
	for _, t := range topicsOf(c.cfg.Directory, &next) {
		next.FirstPartitions[t.ID] = cmp.Or(g.FirstPartitions[t.ID], len(t.Partitions))
	}
	return &next, c.checkDeadLetter(&next)
}

// keySet leaves out the partitions that the group does not have. It is nil for nil.
func (p *plan) keySet(refs []api.PartitionRef) map[partitionKey]bool {
	if refs == nil {
		return nil
	}
	keys := make(map[partitionKey]bool, len(refs))
	for _, ref := range refs {
		if key, err := p.key(ref); err == nil {
			keys[key] = true
		}
	}
	return keys
}

// renewKafka extends a consumer's lease, and returns the group as it then is.
func (gc *groupCache) renewKafka(ctx context.Context, name string, generation int32) (*view, error) {
	v, err := gc.currentView(ctx)
	if err != nil {
		return nil, err
	}
	m := v.Members[name]
	switch {
	case !m.IsKafka() && rules.IsKept(v.State, name):
		return v, groupstate.ErrRejoin
	case !m.IsKafka():
		return nil, rules.LeaseError(v.State, name, "")
	case generation != groupstate.AnyGeneration && generation != m.Kafka.Generation:
		return nil, groupstate.ErrOldGeneration
	}
	pulse, err := gc.cfg.Leases.Renew(ctx, assignstore.Holder{Group: gc.id, Name: name, Lease: m.Lease}, "")
	if err == nil && !pulse.Alive {
		err = rules.LeaseError(v.State, name, m.Lease)
	}
	if err == nil && gc.pastThreshold(v, v.owned[name]) {
		return gc.finishHandOvers(ctx, v, v.owned[name])
	}
	return v, err
}

// HeartbeatKafka renews a lease. It fails with groupstate.ErrRejoin if the consumer's partitions should change.
func (c *Coordinator) HeartbeatKafka(ctx context.Context, g *Group, name string, generation int32) error {
	gc := c.cacheFor(g)
	v, err := gc.renewKafka(ctx, name, generation)
	if err != nil {
		return err
	}
	withheld, err := gc.withheld(ctx, v, name)
	if err == nil && !v.isSettled(name, withheld) {
		return groupstate.ErrRejoin
	}
	return err
}

// LeaveKafka ends a Kafka consumer's lease, and moves its partitions at once.
func (c *Coordinator) LeaveKafka(ctx context.Context, g *Group, name string) error {
	v, err := c.cacheFor(g).renewKafka(ctx, name, groupstate.AnyGeneration)
	if err != nil && !errors.Is(err, groupstate.ErrRejoin) {
		return err
	}
	return c.Leave(ctx, g, name, v.Members[name].Lease)
}

// isSettled reports whether a Kafka consumer knows of just the partitions that it should work on.
func (v *view) isSettled(name string, withheld map[partitionKey]bool) bool {
	told := 0
	for _, key := range v.owned[name] {
		slot := v.Slots[key]
		if should := slot.MovingTo == "" && !withheld[key]; should != slot.Told {
			return false
		}
		if slot.Told {
			told++
		}
	}
	return told == v.Members[name].Kafka.Holds
}

// AssignKafka renews a lease, and tells the consumer of its partitions. owned, unless nil, is what it still works on.
func (c *Coordinator) AssignKafka(ctx context.Context, g *Group, name string, generation int32, owned []api.PartitionRef,
) (groupstate.KafkaAssignment, error) {
	gc := c.cacheFor(g)
	v, err := gc.renewKafka(ctx, name, generation)
	if err != nil {
		return groupstate.KafkaAssignment{}, err
	}
	withheld, err := gc.withheld(ctx, v, name)
	if err == nil && !v.isSettled(name, withheld) {
		v, err = gc.applyEvent(ctx, rules.KafkaAssign(name, v.plan.keySet(owned), withheld))
	}
	if err != nil {
		return groupstate.KafkaAssignment{}, err
	}
	keys := slices.DeleteFunc(slices.Clone(v.owned[name]), func(key partitionKey) bool { return !v.Slots[key].Told || v.Slots[key].MovingTo != "" })
	// The consumer reads its checkpoints next, so the last owners must have been fenced.
	if _, err := gc.beginEpochs(ctx, v, keys); err != nil {
		return groupstate.KafkaAssignment{}, err
	}
	m := v.Members[name].Kafka
	return groupstate.KafkaAssignment{Generation: m.Generation, Assignor: m.Protocol, Partitions: v.plan.refs(keys)}, nil
}

// withheld returns the partitions that the consumer must not be told of yet, because the group stands at a barrier in them. A
// Kafka fetch names no group, so there is no other way to hold one back, and none once the consumer has it.
func (gc *groupCache) withheld(ctx context.Context, v *view, name string) (map[partitionKey]bool, error) {
	if !v.plan.hasBarriers {
		return nil, nil
	}
	withheld := map[partitionKey]bool{}
	barriers := gc.barrierCheck(ctx, v, 0)
	for _, key := range v.plan.Partitions {
		if slot := v.Slots[key]; slot.Canary || slot.Owner == name && slot.Told || len(v.plan.Barriers[key]) == 0 {
			continue
		}
		w, err := barriers.FirstUnmet(key)
		if err != nil {
			return nil, err
		}
		if w == nil {
			continue
		}
		progress, err := gc.progress(ctx, v.plan, key, log.Recent)
		if err != nil {
			return nil, err
		}
		// A consumer that began at the other's end has nothing to commit there, and would be waited for in vain.
		other, err := gc.checkpoints.get(ctx, w.Key, log.Recent)
		if err != nil {
			return nil, err
		}
		withheld[key] = progress == w.From && cmp.Or(other.Offset, v.plan.start(w.Key)) != 0
	}
	return withheld, nil
}
