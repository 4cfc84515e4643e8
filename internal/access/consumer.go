package access

import (
	"cmp"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// Register adds a consumer to a group, and makes the group if need be.
func (l Logset) Register(group, name string, settings api.ConsumerSettings) (api.Registration, error) {
	if err := l.call.Require(Consume); err != nil {
		return api.Registration{}, err
	}
	ctx, coordinator := l.call.ctx, l.region.Groups
	before, _ := coordinator.Group(ctx, l.logset, group) // nil if there is none
	refusal := l.call.checkGroup(group)
	if before != nil {
		refusal = l.checkGroupReach(before, group)
	}
	if err := cmp.Or(refusal, l.checkTopicRefs(settings.TopicIDs...)); err != nil {
		return api.Registration{}, err
	}
	reply, err := coordinator.Register(ctx, l.logset, group, name, settings)
	changed := err == nil
	if api.CodeOf(err) == api.Unavailable {
		// The group is stored before the lease is, so a registration that Redis fails may still have made or changed it.
		after, _ := coordinator.Group(ctx, l.logset, group)
		changed = after != nil && after != before
	}
	if changed {
		l.auditRoutine(nil)
	}
	return reply, err
}

// Leave removes a consumer from a group. Without its lease that takes an admin key.
func (l Logset) Leave(group, name, lease string) error {
	if err := l.call.Require(Consume); err != nil {
		return err
	}
	if lease == "" && !l.call.caller.Can(api.ScopeAdmin) {
		return api.Errorf(api.Forbidden, "only an admin key may remove a consumer without its lease; add ?lease=")
	}
	g, err := l.Group(group)
	if err != nil {
		return err
	}
	if lease == "" {
		return l.asConsumer(nil, func() error { return l.region.Groups.Remove(l.call.ctx, g.group, name, l.call.caller.KeyID) })
	}
	return l.asConsumer(nil, func() error { return l.region.Groups.Leave(l.call.ctx, g.group, name, lease) })
}

// Heartbeat renews a consumer's lease.
func (g Group) Heartbeat(name string, request api.HeartbeatRequest) (api.HeartbeatReply, error) {
	if err := g.call.Require(Consume); err != nil {
		return api.HeartbeatReply{}, err
	}
	return g.region.Groups.Heartbeat(g.call.ctx, g.group, name, request)
}

// Claim gives a consumer the partitions that it names.
func (g Group) Claim(name string, request api.ClaimRequest) (reply api.ClaimReply, err error) {
	err = g.asConsumer(nil, func() error {
		reply, err = g.region.Groups.Claim(g.call.ctx, g.group, name, request)
		return err
	})
	return reply, err
}

// Release gives claimed partitions back.
func (g Group) Release(name string, request api.ClaimRequest) (reply api.ClaimReply, err error) {
	err = g.asConsumer(nil, func() error {
		reply, err = g.region.Groups.Release(g.call.ctx, g.group, name, request)
		return err
	})
	return reply, err
}

// The rest is for consumers that have no lease or cursor, and go by their names.

// CreateOwnGroup makes a group with no more settings than a consumer may choose.
func (l Logset) CreateOwnGroup(name string, topicIDs []string, leaseTimeout *api.Seconds) error {
	return l.asConsumer(l.call.Settings, func() error {
		settings := api.GroupSettings{Name: name, TopicIDs: topicIDs, LeaseTimeout: leaseTimeout}
		if err := l.checkGroupSettings(settings); err != nil {
			return err
		}
		_, err := l.region.Groups.Create(l.call.ctx, l.logset, settings)
		return err
	})
}

// SetLeaseTimeout makes the one change to a group that a consumer may.
func (g Group) SetLeaseTimeout(timeout *api.Seconds) error {
	return g.asConsumer(g.call.Settings, func() error {
		_, err := g.region.Groups.Change(g.call.ctx, g.group, api.GroupSettings{LeaseTimeout: timeout})
		return err
	})
}

// Attend registers or renews a consumer that is working on some partitions, and returns those that it should have.
func (g Group) Attend(name string, working []api.PartitionRef) ([]api.PartitionRef, error) {
	if err := g.call.Require(Consume); err != nil {
		return nil, err
	}
	return g.region.Groups.Attend(g.call.ctx, g.group, name, working)
}

// NextOffsets returns where the group goes on in each of a topic's partitions. from applies if it has no start yet.
func (g Group) NextOffsets(t Topic, from api.Moment) ([]record.Offset, error) {
	if err := g.call.Require(Consume); err != nil {
		return nil, err
	}
	return g.region.Groups.Offsets(g.call.ctx, g.group, t.topic, from)
}

// CommitAs stores the progress of the consumer with that name.
func (g Group) CommitAs(name string, positions []api.Position) error {
	if err := g.call.Require(Consume); err != nil {
		return err
	}
	if name == "" {
		return api.Errorf(api.InvalidArgument, "a commit needs its consumer's name")
	}
	return g.region.Groups.CommitAs(g.call.ctx, g.group, name, positions)
}
