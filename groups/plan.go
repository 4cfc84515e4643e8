package groups

import (
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// plan is a group and its topics, at one revision of the catalog.
type plan struct {
	terms
	group  *Group
	topics map[string]*topics.Topic // by id
	gated  bool                     // whether any barrier applies
}

// currentPlan returns the plan as this gateway's copy of the catalog has it.
func (a *active) currentPlan() (*plan, error) {
	g := a.groups.Get(a.id)
	if g == nil {
		return nil, api.Errorf(api.NotFound, "the group has just been deleted")
	}
	if p := a.plan.Load(); p != nil && p.group == g && a.sameTopics(p) {
		return p, nil
	}
	p := &plan{group: g, topics: map[string]*topics.Topic{}, terms: terms{
		revision: uint64(g.Revision), strategy: strategies[g.Strategy], drainTimeout: g.DrainTimeout.Duration(),
		allowMixed: g.AllowMixed, hold: g.Hold, marks: map[partitionKey]marks{},
	}}
	if p.strategy == nil {
		return nil, api.Errorf(api.Unavailable, "strategy %q is unknown to this gateway's release", g.Strategy)
	}
	for _, t := range a.topicsOf(g) {
		p.topics[t.ID], p.revision = t, max(p.revision, uint64(t.Revision))
		for _, partition := range t.Partitions {
			p.partitions = append(p.partitions, t.Key(partition.ID))
			if m := (marks{partition.CanaryFrom, partition.Final}); m != (marks{}) {
				p.marks[t.Key(partition.ID)] = m
			}
			p.gated = p.gated || g.Ordered && len(partition.Barriers) > 0
		}
	}
	slices.SortFunc(p.partitions, partitionKey.Compare)
	a.plan.Store(p)
	return p, nil
}

func (a *active) sameTopics(p *plan) bool {
	for _, id := range p.group.Topics {
		if a.cfg.Directory.Lookup(p.group.Parent, id) != p.topics[id] {
			return false
		}
	}
	return true
}

func (c *Coordinator) topicsOf(g *Group) []*topics.Topic {
	list := make([]*topics.Topic, 0, len(g.Topics))
	for _, id := range g.Topics {
		if t := c.cfg.Directory.Lookup(g.Parent, id); t != nil {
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
