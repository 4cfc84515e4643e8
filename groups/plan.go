package groups

import (
	"context"
	"slices"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// plan is a group and its topics, at one revision of the catalog.
type plan struct {
	rules.Settings
	group       *Group
	topics      map[string]*topics.Topic // by id
	hasBarriers bool                     // whether any barrier applies
}

// currentPlan returns the plan as this gateway's copy of the catalog has it.
func (gc *groupCache) currentPlan() (*plan, error) {
	g := gc.groups.Get(gc.id)
	if g == nil {
		return nil, api.Errorf(api.NotFound, "the group has just been deleted")
	}
	if p := gc.plan.Load(); p != nil && p.group == g && gc.sameTopics(p) {
		return p, nil
	}
	p := &plan{group: g, topics: map[string]*topics.Topic{}, Settings: rules.Settings{
		Revision: uint64(g.Revision), Strategy: rules.StrategyNamed(g.Strategy), DrainTimeout: g.DrainTimeout.Duration(),
		AllowMixed: g.AllowMixed, HoldCanary: g.Hold, CountCrashes: g.MaxDeliveries > 0,
		Thresholds: map[partitionKey]rules.Thresholds{}, Barriers: map[partitionKey][]rules.Barrier{},
	}}
	if p.Strategy == nil {
		return nil, api.Errorf(api.Unavailable, "strategy %q is unknown to this gateway's release", g.Strategy)
	}
	for _, t := range topicsOf(gc.cfg.Directory, g) {
		p.topics[t.ID], p.Revision = t, max(p.Revision, uint64(t.Revision))
		for _, partition := range t.Partitions {
			p.addPartition(t.Key(partition.ID), partition)
		}
	}
	slices.SortFunc(p.Partitions, partitionKey.Compare)
	gc.plan.Store(p)
	return p, nil
}

// latestPlan is currentPlan, once the copy of the catalog has caught up.
func (gc *groupCache) latestPlan(ctx context.Context) (*plan, error) {
	if err := gc.cfg.Catalog.Sync(ctx); err != nil {
		return nil, err
	}
	return gc.currentPlan()
}

// confirmedPlan is latestPlan, proof against a leader that is cut off (S4). It costs a write to the catalog.
func (gc *groupCache) confirmedPlan(ctx context.Context) (*plan, error) {
	if err := gc.cfg.Catalog.Confirm(ctx); err != nil {
		return nil, err
	}
	return gc.currentPlan()
}

// planFor returns the plan for a step from a state. One that is out of date would drop the slots of newer partitions, and so
// end their tenures with no hand-over.
func (gc *groupCache) planFor(ctx context.Context, state groupstate.State) (*plan, error) {
	if state.Version == "" {
		return gc.planForRebuild(ctx)
	}
	p, err := gc.currentPlan()
	if err != nil || state.Plan <= p.Revision {
		return p, err
	}
	if err := gc.cfg.Catalog.Sync(ctx); err != nil {
		return nil, err
	}
	// Either a leader that is cut off has answered, or Redis has outlived the catalog, as after a restore.
	if state.Plan > uint64(gc.cfg.Catalog.Revision()) {
		return gc.confirmedPlan(ctx)
	}
	return gc.currentPlan()
}

// planForRebuild is for a group that Redis lacks, perhaps because it has been deleted. A gateway that is cut off then fails
// to confirm the checkpoints, unless its plan has none.
func (gc *groupCache) planForRebuild(ctx context.Context) (*plan, error) {
	p, err := gc.latestPlan(ctx)
	if err == nil && len(p.Partitions) == 0 {
		return gc.confirmedPlan(ctx)
	}
	return p, err
}

// addPartition tells the rules what they need to know of a partition.
func (p *plan) addPartition(key partitionKey, partition topics.Partition) {
	p.Partitions = append(p.Partitions, key)
	if partition.CanaryFrom != 0 || partition.Final != 0 {
		p.Thresholds[key] = rules.Thresholds{CanaryFrom: partition.CanaryFrom, Final: partition.Final}
	}
	if !p.group.Ordered {
		return
	}
	for _, barrier := range partition.Barriers {
		p.Barriers[key] = append(p.Barriers[key], rules.Barrier(barrier))
		p.hasBarriers = true
	}
}

func (gc *groupCache) sameTopics(p *plan) bool {
	for _, id := range p.group.Topics {
		if gc.cfg.Directory.Lookup(p.group.Parent, id) != p.topics[id] {
			return false
		}
	}
	return true
}

func topicsOf(directory *topics.Directory, g *Group) []*topics.Topic {
	list := make([]*topics.Topic, 0, len(g.Topics))
	for _, id := range g.Topics {
		if t := directory.Lookup(g.Parent, id); t != nil {
			list = append(list, t)
		}
	}
	return list
}

// start is where the group starts in a partition that has no checkpoint. It is zero until the group has a start.
func (p *plan) start(key partitionKey) record.Offset {
	if p.group.Start == "" {
		return 0
	}
	if offsets := p.group.Offsets[key.Topic]; int(key.Partition) <= len(offsets) {
		return offsets[key.Partition-1]
	}
	return 1
}

// ref names a partition of the plan for a reply.
func (p *plan) ref(key partitionKey) api.PartitionRef {
	return api.PartitionRef{Topic: p.topics[key.Topic].Name, Partition: key.Partition}
}

// byName orders partitions as replies do.
func (p *plan) byName(a, b partitionKey) int { return p.ref(a).Compare(p.ref(b)) }

// refs names partitions for a reply, by topic and then by number.
func (p *plan) refs(keys []partitionKey) []api.PartitionRef {
	refs := make([]api.PartitionRef, len(keys))
	for i, key := range keys {
		refs[i] = p.ref(key)
	}
	slices.SortFunc(refs, api.PartitionRef.Compare)
	return refs
}

// key finds the partition that a request names.
func (p *plan) key(ref api.PartitionRef) (partitionKey, error) {
	for _, t := range p.topics {
		if t.ID == ref.Topic || t.Name == ref.Topic {
			return t.Key(ref.Partition), t.CheckPartition(ref.Partition)
		}
	}
	return partitionKey{}, api.Errorf(api.InvalidArgument, "group %q does not subscribe to topic %q", p.group.Name, api.Clip(ref.Topic))
}

func (p *plan) has(key partitionKey) bool {
	t := p.topics[key.Topic]
	return t != nil && int(key.Partition) <= len(t.Partitions)
}

func (p *plan) partition(key partitionKey) *topics.Partition {
	return p.topics[key.Topic].Partition(key.Partition)
}
