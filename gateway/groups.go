package gateway

import (
	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/api"
)

func (c *call) group() (*groups.Group, error) {
	return c.region.Groups.Group(c.ctx, c.logset, c.param("group"))
}

// groupAndBody starts the calls that send a body to an existing group.
func groupAndBody[T any](c *call) (*groups.Group, T, error) {
	body, err := decode[T](c)
	if err != nil {
		return nil, body, err
	}
	group, err := c.group()
	return group, body, err
}

func createGroup(c *call) (any, error) {
	settings, err := decode[api.GroupSettings](c)
	if err != nil {
		return nil, err
	}
	group, err := c.region.Groups.Create(c.ctx, c.logset, settings)
	if err != nil {
		return nil, err
	}
	return c.region.Groups.Page(c.ctx, group)
}

func listGroups(c *call) (any, error) {
	page, err := c.page()
	if err != nil {
		return nil, err
	}
	return c.region.Groups.List(c.ctx, c.logset, page)
}

func showGroup(c *call) (any, error) {
	group, err := c.group()
	if err != nil {
		return nil, err
	}
	return c.region.Groups.Page(c.ctx, group)
}

func changeGroup(c *call) (any, error) {
	group, settings, err := groupAndBody[api.GroupSettings](c)
	if err != nil {
		return nil, err
	}
	if group, err = c.region.Groups.Change(c.ctx, group, settings); err != nil {
		return nil, err
	}
	return c.region.Groups.Page(c.ctx, group)
}

func deleteGroup(c *call) (any, error) {
	force, err := c.force()
	if err != nil {
		return nil, err
	}
	group, err := c.group()
	if err != nil {
		return nil, err
	}
	return nil, c.region.Groups.Delete(c.ctx, group, force)
}

const defaultStatusTimeout api.Seconds = 2

func groupStatus(c *call) (any, error) {
	timeout, err := c.seconds("timeout")
	if err != nil {
		return nil, err
	}
	if c.query.Get("timeout") == "" {
		timeout = defaultStatusTimeout
	}
	group, err := c.group()
	if err != nil {
		return nil, err
	}
	return c.region.Groups.Status(c.ctx, group, timeout)
}

func resetGroup(c *call) (any, error) {
	group, request, err := groupAndBody[api.ResetRequest](c)
	if err != nil {
		return nil, err
	}
	return c.region.Groups.Reset(c.ctx, group, request)
}

func (g *Gateway) dialTest(c *call) (any, error) {
	group, _, err := groupAndBody[struct{}](c)
	if err != nil {
		return nil, err
	}
	c.ticket = g.readTicket(c)
	return c.region.Groups.DialTest(c.ctx, group, c.ticket)
}
