package gateway

import "github.com/weir/weir/internal/api"

func createLogset(c *call) (any, error) {
	settings, err := decode[api.LogsetSettings](c)
	if err != nil {
		return nil, err
	}
	logset, err := c.region.Topics.CreateLogset(c.ctx, c.caller.Tenant.ID, settings)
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
	return c.region.Topics.Logsets(c.ctx, c.caller.Tenant.ID, page)
}

func showLogset(c *call) (any, error) { return c.logset.View(), nil }

func renameLogset(c *call) (any, error) {
	settings, err := decode[api.LogsetSettings](c)
	if err != nil {
		return nil, err
	}
	logset, err := c.region.Topics.RenameLogset(c.ctx, c.logset, settings)
	if err != nil {
		return nil, err
	}
	return logset.View(), nil
}

func deleteLogset(c *call) (any, error) {
	force, err := c.flag("force")
	if err != nil {
		return nil, err
	}
	return nil, c.region.Groups.DeleteLogset(c.ctx, c.logset, force)
}
