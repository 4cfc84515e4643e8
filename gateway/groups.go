package gateway

import (
	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
)

func (c *call) group() (access.Group, error) {
	return c.logset.Group(c.param("group"))
}

// groupAndBody starts the calls that send a body to an existing group.
func groupAndBody[T any](c *call) (access.Group, T, error) {
	body, err := decode[T](c)
	if err != nil {
		return access.Group{}, body, err
	}
	group, err := c.group()
	return group, body, err
}

func createGroup(c *call) (any, error) {
	settings, err := decode[api.GroupSettings](c)
	if err != nil {
		return nil, err
	}
	group, err := c.logset.CreateGroup(settings)
	if err != nil {
		return nil, err
	}
	return group.DescribeStored()
}

func listGroups(c *call) (any, error) {
	page, err := c.page()
	if err != nil {
		return nil, err
	}
	withProgress, err := c.flag("progress")
	if err != nil {
		return nil, err
	}
	if withProgress {
		return c.logset.ListGroupsWithProgress(page)
	}
	return c.logset.ListGroups(page)
}

func showGroup(c *call) (any, error) {
	group, err := c.group()
	if err != nil {
		return nil, err
	}
	page, err := group.Describe()
	if err == nil {
		c.response.Header().Set("ETag", page.ETag())
	}
	return page, err
}

func groupHistory(c *call) (any, error) {
	group, err := c.group()
	if err != nil {
		return nil, err
	}
	return group.History()
}

func changeGroup(c *call) (any, error) {
	group, settings, err := groupAndBody[api.GroupSettings](c)
	if err != nil {
		return nil, err
	}
	group, err = group.Change(settings)
	if err != nil {
		return nil, err
	}
	return group.DescribeStored()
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
	return nil, group.Delete(force)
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
	return group.Status(timeout)
}

func resetGroup(c *call) (any, error) {
	group, request, err := groupAndBody[api.ResetRequest](c)
	if err != nil {
		return nil, err
	}
	return group.Reset(request)
}

func dialTest(c *call) (any, error) {
	group, _, err := groupAndBody[struct{}](c)
	if err != nil {
		return nil, err
	}
	return group.DialTest()
}

func redrive(c *call) (any, error) {
	group, request, err := groupAndBody[api.RedriveRequest](c)
	if err != nil {
		return nil, err
	}
	return group.Redrive(request)
}
