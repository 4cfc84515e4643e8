package gateway

import (
	"math"
	"slices"

	"github.com/weir/weir/internal/api"
)

func createLogset(c *call) (any, error) {
	settings, err := decode[api.LogsetSettings](c)
	if err != nil {
		return nil, err
	}
	if err := c.checkLogset(settings.Name); err != nil {
		return nil, err
	}
	logset, err := c.region.Directory.CreateLogset(c.ctx, c.caller.Tenant.ID, settings)
	if err != nil {
		return nil, err
	}
	return logset.View(), nil
}

func listLogsets(c *call) (any, error) {
	page, err := c.page()
	if err != nil {
		return nil, err
	}
	if !c.caller.Limited() {
		return c.region.Directory.Logsets(c.ctx, c.caller.Tenant.ID, page)
	}
	list, err := c.region.Directory.Logsets(c.ctx, c.caller.Tenant.ID, api.Page{After: page.After, Limit: math.MaxInt32})
	list.Logsets = slices.DeleteFunc(list.Logsets, func(l api.Logset) bool { return !c.caller.ReachesLogset(l.ID, l.Name) })
	if len(list.Logsets) > page.Limit {
		list.Logsets, list.Next = list.Logsets[:page.Limit], list.Logsets[page.Limit-1].Name
	}
	return list, err
}

func showLogset(c *call) (any, error) { return c.logset.View(), nil }

func renameLogset(c *call) (any, error) {
	settings, err := decode[api.LogsetSettings](c)
	if err != nil {
		return nil, err
	}
	// Keys list logsets by name too, so a limited key must not take a name that belongs to another's reach.
	if settings.Name != "" && settings.Name != c.logset.Name {
		if err := c.checkLogset(settings.Name); err != nil {
			return nil, err
		}
	}
	logset, err := c.region.Directory.RenameLogset(c.ctx, c.logset, settings)
	if err != nil {
		return nil, err
	}
	return logset.View(), nil
}

func deleteLogset(c *call) (any, error) {
	force, err := c.force()
	if err != nil {
		return nil, err
	}
	return nil, c.region.Groups.DeleteLogset(c.ctx, c.logset, force)
}
