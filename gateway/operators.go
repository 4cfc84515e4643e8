package gateway

import "github.com/weir/weir/internal/api"

func (g *Gateway) createOperator(c *call) (any, error) {
	settings, err := decode[api.OperatorSettings](c)
	if err != nil {
		return nil, err
	}
	c.change.created = settings.Name
	c.response.Header().Set("Cache-Control", "no-store")
	return g.tenancy.CreateOperator(c.ctx, settings)
}

func (g *Gateway) listOperators(c *call) (any, error) { return g.tenancy.Operators(c.ctx) }

func (g *Gateway) deleteOperator(c *call) (any, error) {
	return nil, g.tenancy.DeleteOperator(c.ctx, c.param("name"))
}

func showOperator(c *call) (any, error) { return c.access.Operator(), nil }

func (g *Gateway) rotateMasterKey(c *call) (any, error) {
	if _, err := decode[struct{}](c); err != nil {
		return nil, err
	}
	return g.backups.RotateMasterKey(c.ctx)
}
