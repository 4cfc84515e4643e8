package gateway

import "github.com/weir/weir/internal/api"

// These handlers serve a tenant and the operator alike. For the operator, the caller is nil.

func (g *Gateway) createKey(c *call) (any, error) {
	settings, err := decode[api.KeySettings](c)
	if err != nil {
		return nil, err
	}
	t, err := g.subject(c)
	if err != nil {
		return nil, err
	}
	if !c.access.IsOperator() {
		if err := c.access.CheckWritable(); err != nil {
			return nil, err
		}
	}
	key, err := g.tenancy.CreateKey(c.ctx, t.ID, c.access.Caller(), settings)
	c.change.created = key.ID
	c.response.Header().Set("Cache-Control", "no-store")
	return key, err
}

func (g *Gateway) listKeys(c *call) (any, error) {
	page, err := c.page()
	if err != nil {
		return nil, err
	}
	t, err := g.subject(c)
	if err != nil {
		return nil, err
	}
	return g.tenancy.Keys(c.ctx, t.ID, c.access.Caller(), page)
}

func (g *Gateway) revokeKey(c *call) (any, error) {
	t, err := g.subject(c)
	if err != nil {
		return nil, err
	}
	return nil, g.tenancy.Revoke(c.ctx, t.ID, c.access.Caller(), c.param("key"))
}

func showKey(c *call) (any, error) { return c.access.Caller().Describe(), nil }
