package access

import (
	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/api"
)

// Group is a group that the call may use. What its consumers do is in consumer.go.
type Group struct {
	*groups.Group               // for a protocol to read
	group         *groups.Group // that the checks were made for, which a protocol cannot replace
	scope
}

func newGroup(g *groups.Group, s scope) Group { return Group{Group: g, group: g, scope: s} }

// Describe gives the group's settings, consumers and progress.
func (g Group) Describe() (api.GroupPage, error) {
	if err := g.call.Require(AnyKey); err != nil {
		return api.GroupPage{}, err
	}
	return g.region.Groups.Page(g.call.ctx, g.group)
}

// History gives the group's lag and totals over time.
func (g Group) History() (api.GroupHistory, error) {
	if err := g.call.Require(AnyKey); err != nil {
		return api.GroupHistory{}, err
	}
	return g.region.Groups.History(g.call.ctx, g.group)
}

// Status asks the consumers how they are.
func (g Group) Status(timeout api.Seconds) (api.GroupStatus, error) {
	if err := g.call.Require(Watch); err != nil {
		return api.GroupStatus{}, err
	}
	return g.region.Groups.Status(g.call.ctx, g.group, timeout)
}

// Change changes the settings that are given.
func (g Group) Change(settings api.GroupSettings) (Group, error) {
	return g.storeGroup(func() (*groups.Group, error) {
		if err := g.checkGroupSettings(settings); err != nil {
			return nil, err
		}
		return g.region.Groups.Change(g.call.ctx, g.group, settings)
	})
}

// DescribeStored is Describe for the reply to a change that has been stored. It leaves out what it cannot reach.
func (g Group) DescribeStored() (api.GroupPage, error) {
	if err := g.call.Require(AnyKey); err != nil {
		return api.GroupPage{}, err
	}
	return g.region.Groups.DescribeStored(g.call.ctx, g.group), nil
}

// Delete removes the group. Without force it refuses while there are consumers.
func (g Group) Delete(force bool) error {
	return g.asAdmin(func() error {
		if err := g.region.Groups.CheckIfMatch(g.call.ctx, g.group); err != nil {
			return err
		}
		return g.region.Groups.Delete(g.call.ctx, g.group, force)
	})
}

// Reset moves the group's checkpoints.
func (g Group) Reset(request api.ResetRequest) (api.ResetReply, error) {
	if err := g.call.Require(Admin); err != nil {
		return api.ResetReply{}, err
	}
	if err := g.region.Groups.CheckIfMatch(g.call.ctx, g.group); err != nil {
		return api.ResetReply{}, err
	}
	reply, err := g.region.Groups.Reset(g.call.ctx, g.group, request)
	if err == nil && !request.DryRun {
		g.audit()
	}
	return reply, err
}

// SetOffsets is a reset to the given positions.
func (g Group) SetOffsets(positions []api.Position) error {
	return g.asAdmin(func() error { return g.region.Groups.SetOffsets(g.call.ctx, g.group, positions) })
}

// storeGroup is asAdmin for a change that returns the group.
func (s scope) storeGroup(change func() (*groups.Group, error)) (Group, error) {
	var stored *groups.Group
	err := s.asAdmin(func() (err error) {
		stored, err = change()
		return err
	})
	return newGroup(stored, s), err
}
