package gateway

import "github.com/weir/weir/internal/api"

func createLogset(c *call) (any, error) {
	settings, err := decode[api.LogsetSettings](c)
	if err != nil {
		return nil, err
	}
	return c.region.CreateLogset(settings)
}

func listLogsets(c *call) (any, error) {
	page, err := c.page()
	if err != nil {
		return nil, err
	}
	return c.region.Logsets(page)
}

func showLogset(c *call) (any, error) { return c.logset.View(), nil }

func renameLogset(c *call) (any, error) {
	settings, err := decode[api.LogsetSettings](c)
	if err != nil {
		return nil, err
	}
	return c.logset.Rename(settings)
}

func deleteLogset(c *call) (any, error) {
	force, err := c.force()
	if err != nil {
		return nil, err
	}
	return nil, c.logset.Delete(force)
}
